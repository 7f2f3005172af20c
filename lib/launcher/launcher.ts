// The launcher loop: it looks at the queue, starts what can start, and stops what the user has taken back.

import { existsSync } from "node:fs";
import { join } from "node:path";
import { setFlagsFromString } from "node:v8";
import { Stopped } from "../command.ts";
import { messageOf } from "../failure.ts";
import { type Entry, needsWork } from "../queue.ts";
import { liftDocsReds } from "../record/docs-gate.ts";
import { reconcile, sweep } from "../recover.ts";
import type { Run } from "../run.ts";
import { sparesOf } from "../sandboxes/spares.ts";
import { say } from "../terminal.ts";
import { Awake } from "./awake.ts";
import { Chore } from "./chore.ts";
import { Debrief } from "./debrief.ts";
import { Dispatch, type Orders } from "./dispatch.ts";
import { hearQuestions, UNDER_WAY } from "./presence.ts";
import { QueueWatch } from "./queue-watch.ts";
import { RemoteWatch } from "./remote-watch.ts";

export interface Plan extends Orders {
  /** Runs in the background, now and then, while the queue is empty and not paused. It cannot fail the run. */
  whenIdle?(run: Run): Promise<void>;
  /** Runs once tickets have been worked: when the loop goes idle, and when the run ends unstopped. Nor can this fail the run. */
  afterWork?(run: Run): Promise<void>;
}

/**
 * What a look finds. `busy`: work is under way, or worth waiting for. `stalled`: a pause, a red base or a cap holds
 * tickets back. `empty`: there is none to start. `unknown`: the queue could not be read.
 */
type Found = "busy" | "stalled" | "empty" | "unknown";

const LOOK_MS = 1000;
const TIDY_MS = 3_600_000;

export class Launcher {
  private readonly dispatch: Dispatch;
  private readonly queue: QueueWatch;
  private readonly remote: RemoteWatch;
  private readonly chore: Chore;
  private readonly debrief: Debrief;
  private readonly awake = new Awake();
  private readonly reported = new Set<string>();
  /** Since the journal last said that the loop was idle. */
  private hasWorked = false;
  private woken = false;
  private onWake?: () => void;

  constructor(
    private readonly run: Run,
    private readonly plan: Plan,
  ) {
    this.queue = new QueueWatch(run);
    const [report, changed] = [(message: string) => this.sayOnce(message), () => this.wake()];
    this.remote = new RemoteWatch(run, plan.only, report);
    this.chore = new Chore(run, plan.whenIdle, changed);
    this.debrief = new Debrief(run, plan.afterWork, changed);
    this.dispatch = new Dispatch(run, plan, {
      report,
      changed,
      ticketEnded: (didNothing) => {
        this.hasWorked ||= !didNothing;
        this.remote.isBehind = true;
      },
    });
    run.signal.addEventListener("abort", changed);
  }

  /** Resolves to whether it met no error, and left no red base behind. */
  async work(): Promise<boolean> {
    const { run, plan } = this;
    // On a machine with much memory, V8 would let garbage grow to four times what is in use.
    setFlagsFromString("--heap-growing-percent=50");
    run.journal.append({ type: "run", settings: run.config.stamp });
    using _underWay = run.locks.take(UNDER_WAY);
    const tidying = setInterval(() => sweep(run).catch((error) => this.sayOnce(messageOf(error))), TIDY_MS).unref();
    try {
      await reconcile(run);
      await this.loop();
      while (this.isBusy || this.hasChore) await this.nap(LOOK_MS);
      await this.remote.signOff();
      if (run.signal.aborted && !(plan.forever && run.signal.reason instanceof Stopped)) throw run.signal.reason;
      return this.dispatch.crew.errors === 0 && !this.dispatch.base.isRed;
    } catch (error) {
      // Nobody is watching the loop, so the report has to say it.
      if (plan.forever) run.journal.append({ type: "died", reason: messageOf(error) });
      throw error;
    } finally {
      clearInterval(tidying);
      sparesOf(run).want(false);
      if (!this.isBusy && existsSync(run.repo.gitDir)) await this.debrief.atEnd();
      this.awake.set(false);
      // Writing would bring back a repository that has been deleted.
      if (existsSync(run.repo.gitDir)) run.journal.append({ type: "ended" });
    }
  }

  private get isBusy(): boolean {
    return this.dispatch.isBusy || this.remote.isTending;
  }

  private get hasChore(): boolean {
    return this.chore.isBusy || this.debrief.isBusy;
  }

  private async loop(): Promise<void> {
    const { run, plan } = this;
    while (!run.signal.aborted) {
      if (!existsSync(join(run.repo.gitDir, "HEAD")))
        return run.stop(new Stopped("the repository has been moved or deleted"));
      const tellIdle = hearQuestions(run);
      const found = await this.turn();
      const isIdle = found === "empty" || found === "stalled";
      if (isIdle && plan.forever) void this.debrief.startIfDue();
      sparesOf(run).want(this.isBusy);
      this.awake.set(found === "busy" || this.hasChore);
      if (found === "empty") void this.chore.startIfDue();

      if (isIdle && !this.hasChore) {
        if (!plan.forever) return;
        if (this.hasWorked) run.journal.append({ type: "ended", isIdle: true });
        this.hasWorked = false;
        tellIdle();
      }
      // A look checks each ticket for a change, so with nothing to do, a long list is looked at less often.
      await this.nap(isIdle ? Math.min(Math.max(LOOK_MS, 5 * this.queue.size), 10_000) : LOOK_MS);
    }
  }

  /** Work that ends during a look may have let more start, so only a look with none under way can find the queue idle. */
  private async turn(): Promise<Found> {
    const wasBusy = this.isBusy;
    await this.remote.tendPulls(!wasBusy);
    const isBusy = wasBusy || this.isBusy;
    const found = await this.look().catch((error) => this.lookFailed(error));
    return isBusy || this.remote.isPending ? "busy" : found;
  }

  private async look(): Promise<Found> {
    // What the queue says of a ticket that ends while it is being read is out of date.
    const wasActive = new Set(this.dispatch.crew.ids);
    const queue = await this.queue.read();
    for (const { file, message } of queue.problems) this.sayOnce(`${file}: ${message}`);
    if (await liftDocsReds(this.run, queue.entries)) return "busy";
    await this.dispatch.crew.stopUnwanted(queue);
    await this.remote.showState(queue);

    const due = queue.entries.filter((entry) => !wasActive.has(entry.ticket.id) && this.isDue(entry));
    if ((await this.dispatch.start(this.remote.isPaused ? [] : due, queue.base)) === "busy") return "busy";
    return due.length > 0 || this.run.journal.read().isPaused || this.remote.isPaused ? "stalled" : "empty";
  }

  private isDue(entry: Entry): boolean {
    return (this.plan.only?.includes(entry.ticket.id) ?? true) && needsWork(entry);
  }

  /** A failed read is not an empty queue. Running work goes on. */
  private lookFailed(error: unknown): Found {
    this.dispatch.crew.start([]);
    if (!this.plan.forever && this.dispatch.crew.ids.length === 0 && !this.hasChore) throw error;
    this.sayOnce(`cannot read the queue: ${messageOf(error)}`);
    return "unknown";
  }

  private sayOnce(message: string): void {
    if (!this.reported.has(message)) say(message);
    this.reported.add(message);
  }

  private wake(): void {
    this.woken = true;
    this.onWake?.();
  }

  private async nap(ms: number): Promise<void> {
    let timer: NodeJS.Timeout | undefined;
    if (!this.woken) {
      await new Promise<void>((resolve) => {
        this.onWake = resolve;
        timer = setTimeout(resolve, ms);
      });
    }
    clearTimeout(timer);
    this.woken = false;
  }
}
