// The tickets that the launcher has under way: starting each, stopping it, and what comes of its errors.

import { setMaxListeners } from "node:events";
import { Stopped } from "../command.ts";
import { asOutage } from "../disk.ts";
import { Fatal, messageOf, Outage, Paused, Waiting } from "../failure.ts";
import { noteWaiting } from "../hold.ts";
import { FRESH, isInPull } from "../progress.ts";
import type { Entry } from "../queue.ts";
import { resume } from "../recover.ts";
import type { Run } from "../run.ts";
import { allInUse, Slots } from "../slots.ts";
import { say } from "../terminal.ts";
import { lockName, type Queue, reread } from "../tickets.ts";
import type { Ticket } from "../trackers/ticket.ts";
import { concurrencyOf, hearRestart } from "./presence.ts";
import { seatsTaken, takeSeat } from "./seats.ts";

/** Takes one ticket as far as it can go. */
export type Pipeline = (run: Run, ticket: Ticket, slot: AgentSlot) => Promise<void>;

export interface AgentSlot {
  /** To be asked before each pass. On a no, the pipeline returns, and the launcher starts it again later. */
  keep(): boolean;
  /** For when the ticket needs no more agents. */
  free(): void;
}

export interface Listener {
  slotFreed(): void;
  /** With the error, if it is one that every ticket would meet. A ticket that only waits on is tried often, and does nothing. */
  ended(ticket: Ticket, sharedError: unknown, didNothing: boolean): void;
  succeeded(): void;
}

interface Active {
  ticket: Ticket;
  stop: AbortController;
  /** One of the machine's slots, and one of the repository's seats. */
  slot?: Disposable[];
  unwantedSince?: number;
}

const MAX_CRASHES = 3;
/** An editor may remove a file for a moment while saving it. */
const UNWANTED_MS = 500;

export class Crew {
  errors = 0;
  private readonly active = new Map<string, Active>();
  private readonly retryAt = new Map<string, number>();
  private readonly slots: Slots;
  private wasInLine = false;

  constructor(
    private readonly run: Run,
    private readonly pipeline: Pipeline,
    private readonly listener: Listener,
  ) {
    this.slots = new Slots("agent", run.repo.gitDir, run.config);
    run.signal.addEventListener("abort", () => {
      this.slots.leaveLine();
      for (const { stop } of this.active.values()) stop.abort(run.signal.reason);
    });
  }

  get ids(): string[] {
    return [...this.active.keys()];
  }

  isResting(ticket: Ticket): boolean {
    return performance.now() < (this.retryAt.get(ticket.id) ?? 0);
  }

  /** Starts those that have a slot and their turn. Returns whether any is left waiting for a slot. */
  start(entries: Entry[]): boolean {
    const { run } = this;
    const limit = concurrencyOf(run);
    let fullIn: "repository" | "machine" | undefined;
    for (const entry of run.signal.aborted ? [] : entries) {
      const needsSlot = entry.progress.next !== "land";
      if ((needsSlot && fullIn) || this.mustTakeTurns(entry)) continue;
      const seat = needsSlot ? takeSeat(run, limit) : undefined;
      if (needsSlot && !seat) {
        fullIn = "repository";
        continue;
      }
      const lock = run.locks.take(lockName(entry.ticket));
      const slot = lock && seat && this.slots.take(limit);
      if (lock && (slot || !seat)) this.begin(entry, lock, slot && seat && [slot, seat]);
      else {
        if (lock) fullIn = "machine";
        for (const taken of [lock, seat]) taken?.[Symbol.dispose]();
      }
    }
    const isInLine = fullIn === "machine";
    if (!isInLine) this.slots.leaveLine();
    else if (!this.wasInLine && seatsTaken(run).length === 0) say(allInUse("agent"));
    this.wasInLine = isInLine;
    return Boolean(fullIn);
  }

  private begin(entry: Entry, lock: Disposable, slot?: Disposable[]): void {
    const { ticket, progress } = entry;
    const active: Active = { ticket, slot, stop: new AbortController() };
    const run = { ...this.run, signal: active.stop.signal };
    setMaxListeners(0, run.signal);
    this.active.set(ticket.id, active);
    void this.work(run, entry, active)
      .catch((error) => this.failed(run, ticket, asOutage(error)))
      .catch(asOutage)
      .then((sharedError) => {
        lock[Symbol.dispose]();
        this.freeSlot(active);
        this.active.delete(ticket.id);
        this.listener.ended(ticket, sharedError, run.journal.progress(ticket) === progress && progress !== FRESH);
      });
  }

  async stopUnwanted({ entries }: Queue): Promise<void> {
    const queued = new Set(entries.filter(({ ticket }) => ticket.status === "queued").map(({ ticket }) => ticket.id));
    for (const active of this.active.values()) {
      const { ticket, slot, stop } = active;
      if (!slot || stop.signal.aborted) continue;
      // The pass hands in its work as it ends, and a later look starts the ticket again.
      if (hearRestart(this.run, ticket)) {
        say("its agent starts again, from the work so far", ticket);
        stop.abort(new Stopped("a person restarted the agent"));
        continue;
      }
      const now = queued.has(ticket.id) ? ticket : await reread(this.run, ticket).catch(() => ticket);
      const isWanted = now?.status === "queued" && this.run.journal.progress(ticket).pull?.state !== "taken";
      active.unwantedSince = isWanted ? undefined : (active.unwantedSince ?? performance.now());
      if (performance.now() - (active.unwantedSince ?? Infinity) < UNWANTED_MS) continue;
      say("it is no longer queued, so its agent stops; its branch stays", ticket);
      stop.abort(new Stopped("the ticket is no longer queued"));
    }
  }

  private freeSlot(active: Active): void {
    for (const taken of active.slot ?? []) taken[Symbol.dispose]();
    active.slot = undefined;
  }

  /** Between two passes, a ticket gives way to a pause, a lower concurrency, or a project with less than its share. */
  private keepSlot(active: Active): boolean {
    const { run } = this;
    const isOver = seatsTaken(run).length > concurrencyOf(run);
    if (run.journal.read().isPaused || isOver || this.slots.isOwed) this.freeSlot(active);
    return Boolean(active.slot);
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
      if (note && !active.slot) return;
    }
    await resume(run, ticket);
    await this.pipeline(run, ticket, {
      keep: () => this.keepSlot(active),
      free: () => {
        this.freeSlot(active);
        this.listener.slotFreed();
      },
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
