// Reading the queue costs more than all else that an idle launcher does. This reads it only on a change.

import { statSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import type { Run } from "../run.ts";
import { type Queue, readQueue } from "../tickets.ts";

/** For whatever the stamp cannot see. */
const MAX_AGE_MS = 30_000;

export class QueueWatch {
  private last?: { queue: Queue; stamp: string; at: number };

  constructor(private readonly run: Run) {}

  get size(): number {
    return this.last?.queue.entries.length ?? 0;
  }

  async read(): Promise<Queue> {
    const { run, last } = this;
    // It is taken first, so that a change during the read is seen by the next one.
    const stamp = this.stamp();
    const mayStand = last?.stamp === stamp && performance.now() - last.at < MAX_AGE_MS;
    if (mayStand && isDeepStrictEqual(last.queue.listing, await run.tracker.list())) return last.queue;
    this.last = { queue: await readQueue(run), stamp, at: performance.now() };
    return this.last.queue;
  }

  private stamp(): string {
    const { repo, journal, locks } = this.run;
    const refs = [repo.baseRef, "packed-refs", "reftable"].map((name) => join(repo.gitDir, name));
    const stats = [journal.path, ...refs].map((path) => statSync(path, { throwIfNoEntry: false }));
    return [...stats.map((stat) => `${stat?.ino} ${stat?.size} ${stat?.ctimeMs}`), ...locks.held()].join();
  }
}
