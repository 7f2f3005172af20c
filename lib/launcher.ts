// The launcher loop: it looks at the queue, starts what can start, and stops what the user has taken back.

import { setMaxListeners } from "node:events";
import { Backoff } from "./backoff.ts";
import { BaseWatch } from "./base-watch.ts";
import { Stopped } from "./command.ts";
import type { Red } from "./events.ts";
import { Failure, Fatal, messageOf, Outage, Paused, Waiting } from "./failure.ts";
import { noteWaiting } from "./hold.ts";
import { pidOf } from "./lock.ts";
import { isInPull } from "./progress.ts";
import type { Entry } from "./queue.ts";
import { reconcile, resume, sweep } from "./recover.ts";
import { RemoteWatch } from "./remote-watch.ts";
import type { Run } from "./run.ts";
import { say } from "./terminal.ts";
import { lockName, type Queue, readQueue, reread } from "./tickets.ts";
import type { Ticket } from "./trackers/ticket.ts";

export interface Plan {
  /** Takes one ticket as far as it can go. It calls `freeSlot` once it needs no more agents. */
  pipeline(run: Run, ticket: Ticket, freeSlot: () => void): Promise<void>;
  gateBase(run: Run, base: string): Promise<Red | undefined>;
  /** Work only these tickets, even on a red base. */
  only?: string[];
  /** Keep waiting for new tickets. */
  forever?: boolean;
}

interface Active {
  ticket: Ticket;
  stop: AbortController;
  hasSlot: boolean;
  /** An editor may remove a file for a moment while saving it. */
  unwantedSince?: number;
}

const LOOK_MS = 1000;
const TIDY_MS = 3_600_000;
const MAX_CRASHES = 3;

export class Launcher {
  private readonly active = new Map<string, Active>();
  private readonly retryAt = new Map<string, number>();
  private readonly reported = new Set<string>();
  private readonly base: BaseWatch;
  private readonly backoff: Backoff;
  private readonly remote: RemoteWatch;
  private errors = 0;
  /** Some ticket's work has ended since the launcher was last idle. */
  private hasEnded = false;
  private woken = false;
  private onWake?: () => void;

  constructor(
    private readonly run: Run,
    private readonly plan: Plan,
  ) {
    this.backoff = new Backoff(Boolean(plan.forever));
    this.remote = new RemoteWatch(run, plan.only, (message) => this.sayOnce(message));
    this.base = new BaseWatch(run, plan.gateBase, (error) => {
      if (error) this.everyTicketFailed(error);
      this.wake();
    });
  }

  /** Resolves to whether it met no error, and left no red base behind. */
  async work(): Promise<boolean> {
    const { run, plan } = this;
    run.signal.addEventListener("abort", () => {
      for (const { stop } of this.active.values()) stop.abort(run.signal.reason);
      this.wake();
    });
    run.journal.append({ type: "run", settings: run.config.stamp });
    await reconcile(run);
    const tidying = setInterval(() => sweep(run).catch((error) => this.sayOnce(messageOf(error))), TIDY_MS).unref();
    while (!run.signal.aborted) {
      const wasBusy = this.active.size > 0 || this.base.isBusy;
      await this.remote.tendPulls(!wasBusy && this.hasEnded);
      if (!wasBusy) this.hasEnded = false;
      const more = await this.look().catch((error) => this.lookFailed(error));
      if (!plan.forever && !wasBusy && !more && !this.remote.isPending) break;
      await this.nap();
    }
    clearInterval(tidying);
    while (this.active.size > 0 || this.base.isBusy) await this.nap();
    await this.remote.signOff();
    if (run.signal.aborted && !(plan.forever && run.signal.reason instanceof Stopped)) throw run.signal.reason;
    return this.errors === 0 && !this.base.isRed;
  }

  /** Returns whether there is anything to wait for. */
  private async look(): Promise<boolean> {
    // What the queue says of a ticket that ends while it is being read is out of date.
    const wasActive = new Set(this.active.keys());
    const queue = await readQueue(this.run);
    this.reportProblems(queue);
    await this.stopUnwanted(queue);
    await this.remote.showState(queue);
    if (this.remote.isPaused) return false;

    const pause = this.backoff.current;
    const ready = queue.entries.filter((entry) => !wasActive.has(entry.ticket.id) && this.canStart(entry));
    const startable = ready.filter(({ progress }) => !pause || (pause.agentsOnly && progress.next === "land"));
    if (startable.length === 0) return ready.length > 0 && Boolean(pause?.isWorthWaiting);
    const verdict = this.base.verdict(queue.base);
    if (verdict === "unknown") return true;
    if (verdict === "red" && !this.plan.only) return false;
    this.run.mendsBase = verdict === "red";

    let free = this.run.config.AGENT_CONCURRENCY - [...this.active.values()].filter(({ hasSlot }) => hasSlot).length;
    for (const entry of startable) {
      const needsSlot = entry.progress.next !== "land";
      if ((needsSlot && free <= 0) || this.mustTakeTurns(entry) || this.run.signal.aborted) continue;
      if (this.start(entry, needsSlot) && needsSlot) free--;
    }
    return this.active.size > 0;
  }

  private canStart({ ticket, state, blockedBy, progress }: Entry): boolean {
    const isChosen = this.plan.only?.includes(ticket.id) ?? true;
    return (
      isChosen &&
      (!isInPull(progress) || Boolean(progress.held)) &&
      (state === "ready" || state === "working") &&
      blockedBy.length === 0 &&
      performance.now() >= (this.retryAt.get(ticket.id) ?? 0)
    );
  }

  /** Two resolves of one file would only conflict again, with each other. */
  private mustTakeTurns({ progress }: Entry): boolean {
    if (progress.next !== "resolve") return false;
    const busyFiles = new Set(
      [...this.active.values()].flatMap(({ ticket }) => this.run.journal.progress(ticket).conflicts),
    );
    return progress.conflicts.some((file) => busyFiles.has(file));
  }

  private start({ ticket, progress }: Entry, hasSlot: boolean): boolean {
    const lock = this.run.locks.take(lockName(ticket));
    if (!lock) return false;
    const active: Active = { ticket, hasSlot, stop: new AbortController() };
    const run = { ...this.run, signal: active.stop.signal };
    setMaxListeners(0, run.signal);
    this.active.set(ticket.id, active);
    const freeSlot = (): void => {
      active.hasSlot = false;
      this.wake();
    };

    const work = async (): Promise<void> => {
      // A person has set its status back by hand.
      if (progress.held) run.journal.append({ type: "requeued", ticket: ticket.id, note: "" });
      await resume(run, ticket);
      await this.plan.pipeline(run, ticket, freeSlot);
      this.backoff.succeeded();
      const after = run.journal.progress(ticket);
      if ((after.waiting && !isInPull(after)) || after === progress)
        this.retryLater(ticket, run.dryRun ? Infinity : undefined);
      if (run.journal.read().crashes >= MAX_CRASHES)
        throw new Fatal(
          `${MAX_CRASHES} agents in a row died without doing anything; see the logs that make agent-report names`,
        );
    };
    work()
      .catch((error) => this.ticketFailed(run, ticket, error))
      .catch((error) => this.run.stop(error))
      .finally(() => {
        lock[Symbol.dispose]();
        this.active.delete(ticket.id);
        this.hasEnded = true;
        this.wake();
      });
    return true;
  }

  private ticketFailed(run: Run, ticket: Ticket, error: unknown): void {
    if (run.signal.aborted) return;
    if (error instanceof Paused) noteWaiting(run, ticket, error.message, { quietly: true });
    if (error instanceof Fatal || error instanceof Outage) return this.everyTicketFailed(error);
    if (process.env.DEBUG) console.error(error);
    if (!(error instanceof Waiting)) {
      this.errors++;
      run.journal.append({ type: "error", ticket: ticket.id, message: messageOf(error) });
    }
    this.retryLater(ticket, error instanceof Waiting ? undefined : 60);
    noteWaiting(run, ticket, messageOf(error));
  }

  private retryLater(ticket: Ticket, seconds?: number): void {
    const { tracker, config } = this.run;
    const usual = tracker.files && config.AGENT_LAND === "local" ? 3 : Math.max(3, config.AGENT_IDLE_SLEEP);
    this.retryAt.set(ticket.id, performance.now() + (seconds ?? usual) * 1000);
  }

  private everyTicketFailed(error: unknown): void {
    try {
      if (!(error instanceof Outage)) throw error;
      this.backoff.failed(error);
    } catch (fatal) {
      this.run.stop(fatal as Error);
    }
  }

  /** A failed read is not an empty queue. Running work goes on. */
  private lookFailed(error: unknown): boolean {
    if (!this.plan.forever && this.active.size === 0) throw error;
    this.sayOnce(`cannot read the queue: ${messageOf(error)}`);
    return true;
  }

  private async stopUnwanted({ entries }: Queue): Promise<void> {
    const queued = new Set(entries.filter(({ ticket }) => ticket.status === "queued").map(({ ticket }) => ticket.id));
    for (const active of this.active.values()) {
      if (!active.hasSlot || active.stop.signal.aborted) continue;
      const now = queued.has(active.ticket.id)
        ? active.ticket
        : await reread(this.run, active.ticket).catch(() => active.ticket);
      const isWanted = now?.status === "queued" && this.run.journal.progress(active.ticket).pull?.state !== "taken";
      active.unwantedSince = isWanted ? undefined : (active.unwantedSince ?? performance.now());
      if (performance.now() - (active.unwantedSince ?? Infinity) < LOOK_MS / 2) continue;
      say("it is no longer queued, so its agent stops; its branch stays", active.ticket);
      active.stop.abort(new Stopped("the ticket is no longer queued"));
    }
  }

  private reportProblems({ problems }: Queue): void {
    for (const { file, message } of problems) this.sayOnce(`${file}: ${message}`);
  }

  private sayOnce(message: string): void {
    if (!this.reported.has(message)) say(message);
    this.reported.add(message);
  }

  private wake(): void {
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
