// AGENT_CONCURRENCY, as numbered locks, so that it covers a repository's launcher and its tasks together.

import type { Run } from "../run.ts";

const SEAT = "agent-seat-";

export function seatsTaken({ locks }: Run): string[] {
  return locks.held().flatMap(([name]) => (name.startsWith(SEAT) ? name : []));
}

/** Two processes that want the last seat ask for the same lock, so only one can get it. */
export function takeSeat(run: Run, limit: number): Disposable | undefined {
  const taken = seatsTaken(run);
  if (taken.length >= limit) return undefined;
  let number = 0;
  while (taken.includes(`${SEAT}${number}`)) number++;
  return run.locks.take(`${SEAT}${number}`);
}
