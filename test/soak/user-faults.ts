// What the user does in the middle of a run.

import { setTimeout as sleep } from "node:timers/promises";
import type { Fault } from "./faults.ts";
import { landings } from "./history.ts";
import { MID_PASS } from "./moments.ts";

export const USER_FAULTS: Fault[] = [
  { name: "user: commit", weight: 4, fire: ({ user }) => user.commit() },
  { name: "user: switch branch", weight: 6, fire: ({ user }) => user.switchBranch() },
  {
    name: "user: rebase",
    weight: 3,
    at: ["random", "after (checkout|base)", ...MID_PASS],
    fire: async ({ user }) => (await user.commit()) && (await user.beginRebase(user.branch)) && user.endRebase(),
  },
  {
    // The kit has made its last check, and its git then runs while the rebase is under way.
    name: "user: rebase as base moves",
    weight: 5,
    at: ["before (checkout|base)"],
    suits: ({ scene }) => scene.setting.tracker !== "pulls",
    prepare: ({ user }) => user.commit(),
    fire: async ({ user }) => (await user.beginRebase("main")) && (() => sleep(500).then(() => user.endRebase())),
  },
  {
    name: "user: edit ticket",
    weight: 4,
    at: ["random", "before (checkout|base)", ...MID_PASS],
    fire({ tracker, model, user, scene }) {
      const pass = model.latest.findLast(({ ticket }) =>
        tracker.list().some(({ id, status }) => id === ticket && status === "queued"),
      );
      // On another branch, an edit to a file that has changed on main would keep them from going back.
      if (!pass || user.branch !== "main") return false;
      const edit = { id: pass.ticket, line: `One more thing, number ${scene.faults}.` };
      tracker.edit(edit.id, edit.line);
      user.edits.push(edit);
      return true;
    },
  },
  {
    name: "user: make land",
    weight: 4,
    // It is also run on tickets that the launcher has, but a refusal is not counted.
    proof: /^ticket \d+ (landed on|did not land)/m,
    fire(night) {
      const { tracker, model, user, scene } = night;
      const isHonest = (id: string): boolean =>
        model.passes.some((it) => it.ticket === id) &&
        !model.passes.some((it) => it.ticket === id && /gates|verdict|bundle/.test(it.order));
      const begun = tracker.list().filter(({ id, status }) => status !== "done" && isHonest(id));
      const id = (begun.find(({ status }) => status === "held") ?? scene.pick(begun))?.id;
      if (!id) return false;
      model.trusted.add(id);
      const said = scene.listen();
      const { ended } = scene.kit(["steps/land.ts", `N=${id}`]);
      return async () => {
        await ended;
        const wasRefused = /is being worked|has already landed/.test(said());
        if (!wasRefused && (await landings(night)).some((it) => it.id === id)) user.landed.add(id);
      };
    },
  },
  {
    name: "user: second launcher",
    weight: 2,
    at: MID_PASS,
    proof: /a launcher is already working/,
    fire({ scene }) {
      const { ended } = scene.kit(["run.ts"]);
      return () => ended;
    },
  },
];
