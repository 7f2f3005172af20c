// How other processes find the launcher and ask it things. All of it is locks, so a crash leaves nothing behind.

import { Failure } from "../failure.ts";
import { pidOf } from "../lock.ts";
import type { Run } from "../run.ts";

/** The launcher holds this once its checks are over, and its run is in the journal. */
export const UNDER_WAY = "under-way";
const QUESTION = "when-idle-";

export function takeLauncherLock({ locks }: Run): Disposable {
  const lock = locks.take("launcher");
  if (lock) return lock;
  throw new Failure(
    `a launcher is already working this repository (process ${pidOf(locks.owner("launcher") ?? "")}); make agent-stop ends it`,
  );
}

export function concurrencyOf({ journal, config }: Run): number {
  return journal.read().concurrency ?? config.AGENT_CONCURRENCY;
}

/** Only a look at the queue that began after the question can answer it, so a ticket made just before is never missed. */
export class IdleQuestion implements Disposable {
  private readonly name = `${QUESTION}${process.pid}`;
  private lock?: Disposable;

  constructor(private readonly run: Run) {}

  /** Whether the launcher has answered since the last call. Either way, the question stands afterwards. */
  ask(): boolean {
    const lock = this.run.locks.take(this.name);
    const isAnswered = Boolean(this.lock && lock);
    this.lock ??= lock;
    return isAnswered;
  }

  [Symbol.dispose](): void {
    this.lock?.[Symbol.dispose]();
  }
}

/** Notes who has asked so far. Calling the result tells them that the launcher is idle. */
export function hearQuestions({ locks }: Run): () => void {
  const asked = locks.held().filter(([name]) => name.startsWith(QUESTION));
  return () => {
    for (const [name, owner] of asked) locks.remove(name, owner);
  };
}
