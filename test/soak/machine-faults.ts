// What goes wrong with processes, the engine, the disk and the clock.

import { appendFileSync, existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Fault } from "./faults.ts";
import { filesOnBranches, landings } from "./history.ts";
import { MID_PASS } from "./moments.ts";
import type { Night } from "./night.ts";
import { SMALL_DISK_MB } from "./scene.ts";

const awhile = ({ scene }: Night): Promise<void> => sleep(200 + scene.random() * 1000);

const signal = (name: NodeJS.Signals, weight: number): Fault => ({
  name,
  weight,
  fire: ({ launcher }) => Boolean(launcher?.child.kill(name)) && (async () => launcher?.ended),
});

const restart = (name: string, how: NodeJS.Signals): Fault => ({
  name,
  weight: 14,
  suits: ({ engine }) => engine,
  async fire(night) {
    return Boolean(await night.engine?.down(how)) && (() => awhile(night).then(() => night.engine?.up()));
  },
});

/** `where` is for bin/git. */
export const killGit = (name: string, where: string[]): Fault => ({
  name,
  weight: 4,
  at: ["before (checkout|base|push)", "before (checkout|branch)", "before branch", "before objects"],
  proof: /^-- met: git \S+ was killed/m,
  fire(night) {
    const { scene } = night;
    writeFileSync(join(scene.folder, "doom"), scene.pick(where));
    return async (met) => {
      // Only a person can know that no git has the locks that it left.
      if (await met())
        await sleep(1200).then(() =>
          scene.ok(`find .git -name '*.lock' ! -newer "$1/doom.done" -delete`, scene.folder),
        );
      rmSync(join(scene.folder, "doom"), { force: true });
    };
  },
});

async function crash({ launcher }: Night): Promise<boolean> {
  return Boolean(launcher?.child.kill("SIGKILL") && (await launcher.ended));
}

async function killSandbox({ engine, launcher, scene }: Night): Promise<boolean> {
  if (engine) return engine.killOne();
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

export const MACHINE_FAULTS: Fault[] = [
  signal("SIGKILL", 20),
  signal("SIGTERM", 6),
  signal("SIGHUP", 5),
  killGit("git killed", ["files", "index", "ref"]),
  killGit("git and launcher killed", ["files all", "index all", "ref all"]),
  { name: "sandbox killed", weight: 6, at: [...MID_PASS, "random"], fire: killSandbox },
  restart("engine stopped", "SIGTERM"),
  restart("engine killed", "SIGKILL"),
  {
    name: "gateway down",
    weight: 4,
    at: MID_PASS,
    proof: /^-- met: the gateway/m,
    async fire(night) {
      night.moments.order({ isGatewayDown: true });
      await sleep(150);
      return () => awhile(night).then(() => night.moments.order({ isGatewayDown: false }));
    },
  },
  {
    name: "disk full",
    weight: 10,
    suits: ({ scene }) => scene.setting.hasSmallDisk,
    proof: /ENOSPC|No space left|disk .*full/,
    async fire(night) {
      const ballast = join(night.scene.disk, "ballast");
      await night.scene.sh(`! head -c ${SMALL_DISK_MB}M /dev/zero >"$1"`, ballast);
      return (met) =>
        met()
          .then(() => awhile(night))
          .then(() => rmSync(ballast, { force: true }));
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
      const { scene, model } = night;
      if (scene.random() < 0.5) await crash(night);
      const [landed, safe] = [await landings(night), await filesOnBranches(night)];
      if (!existsSync(scene.state)) return false;
      rmSync(scene.state, { recursive: true, force: true, maxRetries: 5 });
      model.forget(new Set(landed.map(({ id }) => id)), safe, night.launcher);
      return true;
    },
  },
  {
    name: "git lock left",
    weight: 6,
    at: ["before (checkout|base|push)", "before branch", "agent finished"],
    proof: /^-- met: a git lock/m,
    fire(night, moment) {
      const { scene, model } = night;
      const branch = /refs\/heads\/agent\/\d+/.exec(moment)?.[0] ?? `refs/heads/agent/${model.passes.at(-1)?.ticket}`;
      const ofBase = ["index", "HEAD", "refs/heads/main"];
      const name = scene.pick(/^before (checkout|base)/.test(moment) ? ofBase : [branch, branch, "packed-refs"]);
      const path = join(scene.root, ".git", `${name}.lock`);
      try {
        mkdirSync(dirname(path), { recursive: true });
        writeFileSync(path, "", { flag: "wx" });
      } catch {
        return false; // A git has it just now.
      }
      scene.note(path);
      // Half of the time it outlasts the kit's quick retries.
      return (met) =>
        met()
          .then(() => sleep(scene.random() * 2000))
          .then(() => rmSync(path));
    },
  },
  {
    name: "clock jumped",
    weight: 3,
    fire({ launcher, moments, scene }) {
      if (!launcher?.child.kill("SIGSTOP")) return false;
      moments.order({ slept: moments.orders.slept + Math.round((1 + scene.random() * 30) * 3_600_000) });
      return () => sleep(300).then(() => launcher.child.kill("SIGCONT"));
    },
  },
];
