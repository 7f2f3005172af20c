// What a fault is, and when one can fall. An agent's own are in agent.sh.

import { MACHINE_FAULTS } from "./machine-faults.ts";
import { MID_PASS } from "./moments.ts";
import type { Night } from "./night.ts";
import type { Trouble } from "./tracker.ts";
import { USER_FAULTS } from "./user-faults.ts";

/** Whether it was injected. A function says that it was, and ends it once the night has gone on. `met` waits for its proof. */
type Injected = boolean | ((met: () => Promise<boolean>) => Promise<unknown>);

export interface Fault {
  name: string;
  weight: number;
  /** The moments that it needs. Otherwise it can fall at any. */
  at?: string[];
  suits?(night: Night): unknown;
  /** For one that the kit may never meet: it counts only if the night's log then says this. */
  proof?: RegExp;
  prepare?(night: Night): Promise<unknown>;
  fire(night: Night, moment: string): Injected | Promise<Injected>;
}

const trouble = (kind: Trouble, weight: number): Fault => ({
  name: `tracker: ${kind}`,
  weight,
  at: ["random", "before tracker", "before (tracker|base)"],
  suits: ({ github }) => github,
  proof: RegExp(`^-- met: ${kind}`, "m"),
  fire({ github, scene }, moment) {
    if (!github) return false;
    const times = kind === "timeout" ? 1 : scene.pick(kind.endsWith("limit") ? [1, 2] : [1, 1, 3, 8]);
    github.trouble = { kind, times, onlyWrites: kind === "lost reply" || moment !== "random" };
    return async (met) => {
      if (!(await met())) github.trouble = undefined;
    };
  },
});

export const FAULTS: Fault[] = [
  ...MACHINE_FAULTS,
  ...USER_FAULTS,
  trouble("timeout", 3),
  trouble("5xx", 6),
  trouble("primary rate limit", 3),
  trouble("secondary rate limit", 3),
  trouble("lost reply", 8),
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
