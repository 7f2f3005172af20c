// Why the queue as a whole is not moving, for the status view and a tracker's status page.

import { activeLimits, dailyCap } from "./agent/limits.ts";
import { clock } from "./clock.ts";
import type { Run } from "./run.ts";
import { allInUse, Slots } from "./slots.ts";

export const PAUSED = "the queue is paused; make agent-resume lets it go on";

export function waitsOf(run: Run, base: string): string[] {
  const { base: verdict, isPaused } = run.journal.read();
  const cap = dailyCap(run);
  const awaited = (["agent", "gate"] as const).filter((kind) => new Slots(kind, run.repo.gitDir, run.config).isAwaited);
  return [
    ...(isPaused ? [PAUSED] : []),
    ...(verdict?.red && verdict.commit === base ? [`${run.repo.base} is red; make gates shows why`] : []),
    ...(cap ? [`${cap}, until midnight`] : []),
    ...activeLimits(run).map(({ reason, until }) => `${reason}, until ${clock(Date.parse(until))}`),
    ...awaited.map(allInUse),
  ];
}

/** Why the launcher needs starting again, if it does. */
export function launcherTrouble({ journal, locks, config }: Run): { reason: string; next: string[] } | undefined {
  const { died, lastRun } = journal.read();
  if (!locks.owner("launcher"))
    return died ? { reason: `it ended by itself: ${died}`, next: ["make agent-start"] } : undefined;
  if (lastRun?.settings && lastRun.settings !== config.stamp)
    return {
      reason: "it is using settings that you have since changed",
      next: ["make agent-stop", "make agent-start"],
    };
}
