// How other processes find the launcher and ask it things. All of it is locks, so a crash leaves nothing behind.

import { setTimeout as sleep } from "node:timers/promises";
import { Failure } from "../failure.ts";
import { pidOf } from "../lock.ts";
import type { Run } from "../run.ts";
import { slugOf } from "../trackers/ticket.ts";

/** The launcher holds this once its checks are over, and its run is in the journal. */
export const UNDER_WAY = "under-way";
const QUESTION = "when-idle-";
const ANSWER_MS = 15_000;

export function takeLauncherLock({ locks }: Run): Disposable {
  const lock = locks.take("launcher");
  if (lock) return lock;
  throw new Failure(
    `a launcher is already working this repository (process ${pidOf(locks.owner("launcher") ?? "")}); make agent-stop ends it`,
  );
}

/** What make agent-concurrency has set ends with its launcher. */
export function concurrencyOf({ journal, config, locks }: Run): number {
  const { concurrency } = journal.read();
  return concurrency !== undefined && locks.owner("launcher") ? concurrency : config.AGENT_CONCURRENCY;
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

const restartName = (ticket: { id: string }): string => `restart-${slugOf(ticket)}`;

/** Asks the launcher to end the ticket's pass, keep its work and begin the step again. Resolves once it has heard. */
export async function askRestart({ locks, journal }: Run, ticket: { id: string }): Promise<void> {
  if (!journal.progress(ticket).open) throw new Failure(`no agent is working on ticket ${ticket.id}`);
  using _question = locks.take(restartName(ticket));
  for (let waited = 0; locks.owner(restartName(ticket)); waited += 100) {
    if (waited >= ANSWER_MS)
      throw new Failure(`no launcher is working ticket ${ticket.id}; make agent-start starts one`);
    await sleep(100);
  }
}

/** Whether a restart has been asked for. A yes is given once. */
export function hearRestart({ locks }: Run, ticket: { id: string }): boolean {
  const owner = locks.owner(restartName(ticket));
  if (owner) locks.remove(restartName(ticket), owner);
  return Boolean(owner);
}
