// Why the queue as a whole is not moving, for the status view and a tracker's status page.

import { activeLimits, dailyCap } from "./agent/limits.ts";
import { clock } from "./clock.ts";
import type { Run } from "./run.ts";

export function waitsOf(run: Run, base: string): string[] {
  const verdict = run.journal.read().base;
  const cap = dailyCap(run);
  return [
    ...(verdict?.red && verdict.commit === base ? [`${run.repo.base} is red; make gates shows why`] : []),
    ...(cap ? [`${cap}, until midnight`] : []),
    ...activeLimits(run).map(({ reason, until }) => `${reason}, until ${clock(Date.parse(until))}`),
  ];
}
