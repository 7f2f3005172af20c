// Every fault but an agent's own, which are in agent.sh.

import { appendFileSync, existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Night } from "./night.ts";
import { until } from "./scene.ts";
import type { Trouble } from "./tracker.ts";

/** Whether it fired. A function says that it did, and is called to end it once the night has gone on. */
type Fired = boolean | (() => Promise<unknown>);

export interface Fault {
  name: string;
  weight: number;
  /** The moments that it needs. Otherwise it can fall at any. */
  at?: string[];
  suits?(night: Night): unknown;
  /** For one that can only be counted later, by whatever meets it. */
  countsItself?: boolean;
  fire(night: Night, moment: string): Fired | Promise<Fired>;
}

const MID_PASS = ["agent began", "agent committed", "agent finished"];
const awhile = ({ scene }: Night): Promise<void> => sleep(300 + scene.random() * 1500);

const signal = (name: NodeJS.Signals, weight: number): Fault => ({
  name,
  weight,
  fire: ({ launcher }) => Boolean(launcher?.child.kill(name)) && (async () => launcher?.ended),
});

const trouble = (kind: Trouble, weight: number): Fault => ({
  name: `tracker: ${kind}`,
  weight,
  at: ["random", "before tracker", "before (tracker|base)"],
  suits: ({ github }) => github,
  countsItself: true,
  fire({ github, scene }, moment) {
    const times = kind === "timeout" ? 1 : scene.pick([1, 1, 3, 8]);
    if (github) github.trouble = { kind, times, onlyWrites: kind === "lost reply" || moment !== "random" };
    return () => until(() => github?.trouble?.isCounted, 2);
  },
});

async function crash({ launcher }: Night): Promise<boolean> {
  return Boolean(launcher?.child.kill("SIGKILL") && (await launcher.ended));
}

async function killSandbox({ engine, launcher, scene }: Night): Promise<boolean> {
  if (engine) return engine.kill([scene.pick(await engine.running()) ?? "none"]);
  const pid = launcher?.child.pid;
  try {
    const children = readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8").match(/\d+/g) ?? [];
    const sandboxes = children.filter((child) =>
      /^(bwrap|nightcrew)/.test(readFileSync(`/proc/${child}/comm`, "utf8")),
    );
    return sandboxes.length > 0 && process.kill(Number(scene.pick(sandboxes)), "SIGKILL");
  } catch {
    return false; // It has just ended by itself.
  }
}

export const FAULTS: Fault[] = [
  signal("SIGKILL", 20),
  signal("SIGTERM", 6),
  signal("SIGHUP", 5),
  { name: "sandbox killed", weight: 6, at: [...MID_PASS, "random"], fire: killSandbox },
  {
    name: "engine restarted",
    weight: 14,
    suits: ({ engine }) => engine,
    async fire(night) {
      const { engine } = night;
      engine?.down();
      await engine?.kill(await engine.running());
      return () => awhile(night).then(() => engine?.up());
    },
  },
  {
    name: "gateway cut",
    weight: 3,
    at: MID_PASS,
    fire({ moments }) {
      moments.order({ cuts: 1 });
      return sleep(200, true);
    },
  },
  {
    name: "disk full",
    weight: 10,
    suits: ({ scene }) => scene.setting.hasSmallDisk,
    async fire(night) {
      const ballast = join(night.scene.disk, "ballast");
      await night.scene.sh('! cat /dev/zero >"$1"', ballast);
      return () => awhile(night).then(() => rmSync(ballast));
    },
  },
  {
    name: "journal torn",
    weight: 4,
    at: ["before journal", 'before journal .*"type":"(started|pass|landed|held|published)"'],
    async fire(night, moment) {
      const [line, path] = [moment.replace("before journal ", ""), join(night.scene.state, "journal.jsonl")];
      if (!existsSync(path)) return false;
      appendFileSync(path, line.slice(0, 1 + night.scene.random() * (line.length - 1)));
      return crash(night);
    },
  },
  {
    name: "state deleted",
    weight: 2,
    async fire(night) {
      if (night.scene.random() < 0.5) await crash(night);
      if (!existsSync(night.scene.state)) return false;
      rmSync(night.scene.state, { recursive: true, force: true, maxRetries: 5 });
      for (const pass of night.model.latest) Object.assign(pass, { mayRepeat: true, mayBeLost: true });
      return true;
    },
  },
  {
    name: "git lock left",
    weight: 6,
    at: ["before (checkout|base|push)", "before branch", "agent finished", "random"],
    fire(night) {
      const { scene, model } = night;
      const branch = `refs/heads/agent/${model.passes.at(-1)?.ticket ?? 1}`;
      const path = join(
        scene.root,
        ".git",
        `${scene.pick(["index", "HEAD", "refs/heads/main", "packed-refs", branch, branch])}.lock`,
      );
      try {
        mkdirSync(dirname(path), { recursive: true });
        writeFileSync(path, "", { flag: "wx" });
      } catch {
        return false; // A git has it just now.
      }
      scene.note(path);
      // Only a person can know that no git has it.
      return () => sleep(1000 + scene.random() * 2000).then(() => rmSync(path));
    },
  },
  {
    name: "clock jumped",
    weight: 3,
    fire({ launcher, moments, scene }) {
      if (!launcher?.child.kill("SIGSTOP")) return false;
      moments.order({ slept: Math.round((1 + scene.random() * 30) * 3_600_000) });
      return () => sleep(300).then(() => launcher.child.kill("SIGCONT"));
    },
  },
  trouble("timeout", 3),
  trouble("5xx", 6),
  trouble("rate limit", 4),
  trouble("lost reply", 8),
  { name: "user: commit", weight: 4, fire: ({ user }) => user.commit() },
  { name: "user: switch branch", weight: 6, fire: ({ user }) => user.switchBranch() },
  {
    name: "user: rebase",
    weight: 4,
    at: ["random", ...MID_PASS],
    fire: async ({ user, scene }) => (await user.commit()) && sleep(scene.random() * 500).then(() => user.rebase()),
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
      pass.mayRepeat = true;
      return true;
    },
  },
  {
    name: "user: make land",
    weight: 3,
    fire({ tracker, model, scene }) {
      const isHonest = (id: string): boolean =>
        !model.passes.some((it) => it.ticket === id && /gates|verdict/.test(it.order));
      const begun = tracker
        .list()
        .filter(({ id, status }) => status !== "done" && model.latest.some(({ ticket }) => ticket === id));
      const id = scene.pick(begun.map(({ id }) => id).filter(isHonest));
      if (!id) return false;
      model.trusted.add(id);
      const { ended } = scene.kit(["steps/land.ts", `N=${id}`]);
      return () => ended;
    },
  },
  {
    name: "user: second launcher",
    weight: 2,
    at: MID_PASS,
    fire({ scene }) {
      const { ended } = scene.kit(["run.ts"]);
      return () => ended;
    },
  },
];

/** Both sides of each durable write that this night makes, the middle of a pass, and any moment at all. */
export function momentsOf({ scene }: Night): string[] {
  const isPulls = scene.setting.tracker === "pulls";
  const events = ["started", "pass", "pass", "gates", "landed", ...(isPulls ? ["published"] : [])];
  const writes = [
    ...["journal", ...events.map((type) => `journal .*"type":"${type}"`)],
    ...["branch", "branch", "(checkout|base)", "(checkout|base)", "tracker", "tracker"],
    ...(isPulls ? ["push", "push", "tracker POST .*/pulls"] : []),
  ];
  return [...writes.flatMap((write) => [`before ${write}`, `after ${write}`]), ...MID_PASS, ...Array(8).fill("random")];
}
