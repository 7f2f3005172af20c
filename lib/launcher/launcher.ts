// The launcher loop: it looks at the queue, starts what can start, and stops what the user has taken back.

import { existsSync } from "node:fs";
import { join } from "node:path";
import { Stopped } from "../command.ts";
import type { Red } from "../events.ts";
import { Failure, messageOf, Outage } from "../failure.ts";
import { pidOf } from "../lock.ts";
import { isInPull } from "../progress.ts";
import type { Entry } from "../queue.ts";
import { reconcile, sweep } from "../recover.ts";
import type { Run } from "../run.ts";
import { say } from "../terminal.ts";
import { readQueue } from "../tickets.ts";
import { Backoff } from "./backoff.ts";
import { BaseWatch } from "./base-watch.ts";
import { Crew, type Pipeline } from "./crew.ts";
import { RemoteWatch } from "./remote-watch.ts";

export interface Plan {
  pipeline: Pipeline;
  gateBase(run: Run, base: string): Promise<Red | undefined>;
  /** Work only these tickets, even on a red base. */
  only?: string[];
  /** Keep waiting for new tickets. */
  forever?: boolean;
}

const LOOK_MS = 1000;
const TIDY_MS = 3_600_000;

export class Launcher {
  private readonly crew: Crew;
  private readonly base: BaseWatch;
  private readonly backoff: Backoff;
  private readonly remote: RemoteWatch;
  private readonly reported = new Set<string>();
  /** Some ticket's work has ended since the launcher was last idle. */
  private hasEnded = false;
  private woken = false;
  private onWake?: () => void;

  constructor(
    private readonly run: Run,
    private readonly plan: Plan,
  ) {
    this.backoff = new Backoff(run, Boolean(plan.forever), (message) => this.sayOnce(message));
    this.remote = new RemoteWatch(run, plan.only, (message) => this.sayOnce(message));
    this.base = new BaseWatch(run, plan.gateBase, (error) => this.wake(error));
    this.crew = new Crew(run, plan.pipeline, {
      slotFreed: () => this.wake(),
      succeeded: () => this.backoff.succeeded(),
      ended: (ticket, error) => {
        this.hasEnded = true;
        this.wake(error, ticket.id);
      },
    });
    run.signal.addEventListener("abort", () => this.wake());
  }

  /** Resolves to whether it met no error, and left no red base behind. */
  async work(): Promise<boolean> {
    try {
      return await this.loop();
    } catch (error) {
      // Nobody is watching the loop, so the report has to say it.
      if (this.plan.forever) this.run.journal.append({ type: "died", reason: messageOf(error) });
      throw error;
    } finally {
      // Writing would bring back a repository that has been deleted.
      if (existsSync(this.run.repo.gitDir)) this.run.journal.append({ type: "ended" });
    }
  }

  private async loop(): Promise<boolean> {
    const { run, plan } = this;
    const isBusy = (): boolean => this.crew.ids.length > 0 || this.base.isBusy || this.remote.isTending;
    run.journal.append({ type: "run", settings: run.config.stamp });
    await reconcile(run);
    const tidying = setInterval(() => sweep(run).catch((error) => this.sayOnce(messageOf(error))), TIDY_MS).unref();
    let hasWorked = false;
    while (!run.signal.aborted) {
      if (!existsSync(join(run.repo.gitDir, "HEAD"))) {
        run.stop(new Stopped("the repository has been moved or deleted"));
        break;
      }
      const isIdle = !isBusy();
      const hasEnded = isIdle && this.hasEnded;
      if (isIdle) this.hasEnded = false;
      await this.remote.tendPulls(hasEnded);
      const wasBusy = !isIdle || isBusy();
      const more = await this.look().catch((error) => this.lookFailed(error));
      hasWorked ||= hasEnded;
      if (!wasBusy && !more && !this.remote.isPending) {
        if (!plan.forever) break;
        if (hasWorked) run.journal.append({ type: "ended", isIdle: true });
        hasWorked = false;
      }
      await this.nap();
    }
    clearInterval(tidying);
    while (isBusy()) await this.nap();
    await this.remote.signOff();
    if (run.signal.aborted && !(plan.forever && run.signal.reason instanceof Stopped)) throw run.signal.reason;
    return this.crew.errors === 0 && !this.base.isRed;
  }

  /** Returns whether there is anything to wait for. */
  private async look(): Promise<boolean> {
    // What the queue says of a ticket that ends while it is being read is out of date.
    const wasActive = new Set(this.crew.ids);
    const queue = await readQueue(this.run);
    for (const { file, message } of queue.problems) this.sayOnce(`${file}: ${message}`);
    await this.crew.stopUnwanted(queue);
    await this.remote.showState(queue);
    if (this.remote.isPaused) return false;

    const ready = queue.entries.filter((entry) => !wasActive.has(entry.ticket.id) && this.canStart(entry));
    const { free, isWorthWaiting } = await this.backoff.sift(ready);
    if (free.length === 0) return isWorthWaiting;

    const verdict = this.base.verdict(queue.base);
    if (verdict === "unknown") return true;
    if (verdict === "red" && !this.plan.only) return false;
    this.run.mendsBase = verdict === "red";
    for (const entry of free) this.crew.start(entry);
    return this.crew.ids.length > 0 || isWorthWaiting;
  }

  private canStart({ ticket, state, blockedBy, progress }: Entry): boolean {
    const isChosen = this.plan.only?.includes(ticket.id) ?? true;
    const isDue = (state === "ready" || state === "working") && (!isInPull(progress) || Boolean(progress.held));
    return isChosen && isDue && blockedBy.length === 0 && !this.crew.isResting(ticket);
  }

  /** A failed read is not an empty queue. Running work goes on. */
  private lookFailed(error: unknown): boolean {
    if (!this.plan.forever && this.crew.ids.length === 0) throw error;
    this.sayOnce(`cannot read the queue: ${messageOf(error)}`);
    return true;
  }

  private sayOnce(message: string): void {
    if (!this.reported.has(message)) say(message);
    this.reported.add(message);
  }

  /** An error that every ticket would meet makes the queue back off, or ends the run. */
  private wake(error?: unknown, ticket?: string): void {
    if (error instanceof Outage) this.backoff.failed(error, ticket);
    else if (error) this.run.stop(error as Error);
    this.woken = true;
    this.onWake?.();
  }

  private async nap(): Promise<void> {
    let timer: NodeJS.Timeout | undefined;
    if (!this.woken) {
      await new Promise<void>((resolve) => {
        this.onWake = resolve;
        timer = setTimeout(resolve, LOOK_MS);
      });
    }
    clearTimeout(timer);
    this.woken = false;
  }
}

export function takeLauncherLock({ locks }: Run): Disposable {
  const lock = locks.take("launcher");
  if (lock) return lock;
  throw new Failure(
    `a launcher is already working this repository (process ${pidOf(locks.owner("launcher") ?? "")}); make agent-stop ends it`,
  );
}
