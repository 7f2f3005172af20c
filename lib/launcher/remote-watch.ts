// What the launcher does for remote services between its looks at the queue.

import { setTimeout as sleep } from "node:timers/promises";
import { Fatal, messageOf } from "../failure.ts";
import { finishLandings } from "../recover.ts";
import type { Run } from "../run.ts";
import type { Queue } from "../tickets.ts";
import { waitsOf } from "../waits.ts";

const PATIENCE_MS = 3000;

export class RemoteWatch {
  /** A person has paused the queue from the tracker, or may have: its status page has not been read yet. */
  isPaused: boolean;
  /** Some pull request's checks are worth waiting for. */
  isPending = false;
  isTending = false;
  /** A ticket's work has ended, which may have opened or changed a pull request. */
  isBehind = false;
  private readonly lookedAt = new Map<string, number>();

  constructor(
    private readonly run: Run,
    private readonly only: string[] | undefined,
    private readonly report: (message: string) => void,
  ) {
    this.isPaused = !run.dryRun;
  }

  /** Once in AGENT_IDLE_SLEEP, and when the last work has ended. The loop does not wait for a long look. */
  async tendPulls(isQuiet: boolean): Promise<void> {
    const { run } = this;
    const now = isQuiet && this.isBehind;
    if (now) this.isBehind = false;
    if (run.config.AGENT_LAND !== "pr" || this.isTending || !(this.isDue("pulls") || now)) return;
    this.isTending = true;
    const tending = this.attempt(async () => {
      this.isPending = false;
      this.isPending = await (await import("../pulls/tend.ts")).tendPulls(run, this.only);
    }).then(() => {
      this.isTending = false;
    });
    await Promise.race([tending, sleep(PATIENCE_MS, undefined, { ref: false })]);
  }

  async showState({ base }: Queue): Promise<void> {
    const { run } = this;
    if (run.dryRun) return;
    // A landing's ticket may not have been closed at the time.
    if (this.isDue("landings") && [...run.journal.read().tickets.values()].some(({ next }) => next === "land"))
      await this.attempt(() => finishLandings(run));
    await this.attempt(async () => {
      const waits = run.tracker.heartbeat ? waitsOf(run, base).map((reason) => `- Waiting: ${reason}`) : [];
      const isPaused = await run.tracker.heartbeat?.(["The launcher is running.", ...waits].join("\n"));
      if (isPaused) this.report("the queue is paused from the tracker's status issue");
      this.isPaused = Boolean(isPaused);
    });
  }

  async signOff(): Promise<void> {
    if (!this.run.dryRun) await this.run.tracker.heartbeat?.("The launcher has stopped.").catch(() => {});
  }

  private isDue(chore: string): boolean {
    const isDue =
      performance.now() - (this.lookedAt.get(chore) ?? -Infinity) >= this.run.config.AGENT_IDLE_SLEEP * 1000;
    if (isDue) this.lookedAt.set(chore, performance.now());
    return isDue;
  }

  private async attempt(work: () => Promise<void>): Promise<void> {
    try {
      await work();
    } catch (error) {
      if (error instanceof Fatal) this.run.stop(error);
      else this.report(messageOf(error));
    }
  }
}
