// The tickets that the launcher has under way: starting each, stopping it, and what comes of its errors.

import { setMaxListeners } from "node:events";
import { Stopped } from "../command.ts";
import { Fatal, messageOf, Outage, Paused, Waiting } from "../failure.ts";
import { noteWaiting } from "../hold.ts";
import { isInPull } from "../progress.ts";
import type { Entry } from "../queue.ts";
import { resume } from "../recover.ts";
import type { Run } from "../run.ts";
import { say } from "../terminal.ts";
import { lockName, type Queue, reread } from "../tickets.ts";
import type { Ticket } from "../trackers/ticket.ts";

/** Takes one ticket as far as it can go. It calls `freeSlot` once it needs no more agents. */
export type Pipeline = (run: Run, ticket: Ticket, freeSlot: () => void) => Promise<void>;

export interface Listener {
  slotFreed(): void;
  /** With the error, if it is one that every ticket would meet. */
  ended(ticket: Ticket, sharedError?: unknown): void;
  succeeded(): void;
}

interface Active {
  ticket: Ticket;
  stop: AbortController;
  hasSlot: boolean;
  unwantedSince?: number;
}

const MAX_CRASHES = 3;
/** An editor may remove a file for a moment while saving it. */
const UNWANTED_MS = 500;

export class Crew {
  errors = 0;
  private readonly active = new Map<string, Active>();
  private readonly retryAt = new Map<string, number>();

  constructor(
    private readonly run: Run,
    private readonly pipeline: Pipeline,
    private readonly listener: Listener,
  ) {
    run.signal.addEventListener("abort", () => {
      for (const { stop } of this.active.values()) stop.abort(run.signal.reason);
    });
  }

  get ids(): string[] {
    return [...this.active.keys()];
  }

  isResting(ticket: Ticket): boolean {
    return performance.now() < (this.retryAt.get(ticket.id) ?? 0);
  }

  /** Does nothing if the ticket has to wait for a slot or its turn, or if another process has it. */
  start(entry: Entry): void {
    const { ticket, progress } = entry;
    const hasSlot = progress.next !== "land";
    if (this.run.signal.aborted || (hasSlot && !this.hasFreeSlot()) || this.mustTakeTurns(entry)) return;
    const lock = this.run.locks.take(lockName(ticket));
    if (!lock) return;

    const active: Active = { ticket, hasSlot, stop: new AbortController() };
    const run = { ...this.run, signal: active.stop.signal };
    setMaxListeners(0, run.signal);
    this.active.set(ticket.id, active);
    void this.work(run, entry, active)
      .catch((error) => this.failed(run, ticket, error))
      .catch((sharedError) => sharedError)
      .then((sharedError) => {
        lock[Symbol.dispose]();
        this.active.delete(ticket.id);
        this.listener.ended(ticket, sharedError);
      });
  }

  async stopUnwanted({ entries }: Queue): Promise<void> {
    const queued = new Set(entries.filter(({ ticket }) => ticket.status === "queued").map(({ ticket }) => ticket.id));
    for (const active of this.active.values()) {
      const { ticket, hasSlot, stop } = active;
      if (!hasSlot || stop.signal.aborted) continue;
      const now = queued.has(ticket.id) ? ticket : await reread(this.run, ticket).catch(() => ticket);
      const isWanted = now?.status === "queued" && this.run.journal.progress(ticket).pull?.state !== "taken";
      active.unwantedSince = isWanted ? undefined : (active.unwantedSince ?? performance.now());
      if (performance.now() - (active.unwantedSince ?? Infinity) < UNWANTED_MS) continue;
      say("it is no longer queued, so its agent stops; its branch stays", ticket);
      stop.abort(new Stopped("the ticket is no longer queued"));
    }
  }

  private hasFreeSlot(): boolean {
    return [...this.active.values()].filter(({ hasSlot }) => hasSlot).length < this.run.config.AGENT_CONCURRENCY;
  }

  /** Two resolves of one file would only conflict again, with each other. */
  private mustTakeTurns({ progress }: Entry): boolean {
    if (progress.next !== "resolve") return false;
    const busyFiles = new Set(this.ids.flatMap((id) => this.run.journal.progress({ id }).conflicts));
    return progress.conflicts.some((file) => busyFiles.has(file));
  }

  private async work(run: Run, { ticket, progress }: Entry, active: Active): Promise<void> {
    // A person has set its status back by hand.
    if (progress.held) {
      const note = (await reread(run, ticket))?.answer ?? "";
      run.journal.append({ type: "requeued", ticket: ticket.id, note });
      // It was about to land, and now needs an agent's slot.
      if (note && !active.hasSlot) return;
    }
    await resume(run, ticket);
    await this.pipeline(run, ticket, () => {
      active.hasSlot = false;
      this.listener.slotFreed();
    });
    this.listener.succeeded();
    const after = run.journal.progress(ticket);
    if ((after.waiting && !isInPull(after)) || after === progress) this.rest(ticket, run.dryRun ? Infinity : undefined);
    if (Object.values(run.journal.read().crashes).some(({ size }) => size >= MAX_CRASHES)) {
      throw new Fatal(
        `${MAX_CRASHES} agents in a row died without doing anything; see the logs that make agent-report names`,
      );
    }
  }

  /** Throws again what every ticket would meet. */
  private failed(run: Run, ticket: Ticket, error: unknown): void {
    if (run.signal.aborted) return;
    if (error instanceof Paused) noteWaiting(run, ticket, error.message, { quietly: true });
    if (error instanceof Fatal || error instanceof Outage) throw error;
    if (process.env.DEBUG) console.error(error);
    if (!(error instanceof Waiting)) {
      this.errors++;
      run.journal.append({ type: "error", ticket: ticket.id, message: messageOf(error) });
    }
    this.rest(ticket, error instanceof Waiting ? undefined : 60);
    noteWaiting(run, ticket, messageOf(error));
  }

  private rest(ticket: Ticket, seconds?: number): void {
    const { tracker, config } = this.run;
    const usual = tracker.files && config.AGENT_LAND === "local" ? 3 : Math.max(3, config.AGENT_IDLE_SLEEP);
    this.retryAt.set(ticket.id, performance.now() + (seconds ?? usual) * 1000);
  }
}
