// Which of the tickets that are due may start now. The launcher's loop and a task's worker both go through this.

import type { Red } from "../events.ts";
import { Outage } from "../failure.ts";
import type { Entry } from "../queue.ts";
import type { Run } from "../run.ts";
import { Backoff } from "./backoff.ts";
import { BaseWatch } from "./base-watch.ts";
import { Crew, type Pipeline } from "./crew.ts";

export interface Orders {
  pipeline: Pipeline;
  gateBase(run: Run, base: string): Promise<Red | undefined>;
  /** Work only these tickets, even on a red base. */
  only?: string[];
  /** Keep waiting, for new tickets and through an outage. */
  forever?: boolean;
}

interface Listener {
  /** Why agents wait. It comes again at each look. */
  report(message: string): void;
  /** Something more may now be able to start. */
  changed?(): void;
  ticketEnded?(didNothing: boolean): void;
}

export class Dispatch {
  readonly crew: Crew;
  readonly base: BaseWatch;
  private readonly backoff: Backoff;

  constructor(
    private readonly run: Run,
    private readonly orders: Orders,
    { report, changed, ticketEnded }: Listener,
  ) {
    this.backoff = new Backoff(run, Boolean(orders.forever), report);
    // An error that every ticket would meet makes the queue back off, or ends the run.
    const settled = (error?: unknown, ticket?: string): void => {
      if (error instanceof Outage) this.backoff.failed(error, ticket);
      else if (error) run.stop(error as Error);
      changed?.();
    };
    this.base = new BaseWatch(run, orders.gateBase, settled);
    this.crew = new Crew(run, orders.pipeline, {
      slotFreed: settled,
      succeeded: () => this.backoff.succeeded(),
      ended: (ticket, error, didNothing) => {
        ticketEnded?.(didNothing);
        settled(error, ticket.id);
      },
    });
  }

  get isBusy(): boolean {
    return this.crew.ids.length > 0 || this.base.isBusy;
  }

  /** `busy`: work is under way, or worth waiting for. `taken`: another process has all that could start. */
  async start(due: Entry[], base: string): Promise<"busy" | "taken" | "none"> {
    const { run, crew } = this;
    // make agent-pause holds back agents, and lets reviewed work land.
    const { isPaused } = run.journal.read();
    const mayStart = ({ ticket, progress }: Entry): boolean =>
      (!isPaused || progress.next === "land") && !crew.isResting(ticket);
    const { free, isWorthWaiting } = await this.backoff.sift(due.filter(mayStart));

    const verdict = free.length > 0 ? this.base.verdict(base) : undefined;
    if (verdict === "unknown") return "busy";
    const isBarred = verdict === "red" && !this.orders.only;
    if (verdict && !isBarred) run.mendsBase = verdict === "red";
    const isInLine = crew.start(isBarred ? [] : free);
    if (crew.ids.length > 0 || isInLine || (isWorthWaiting && !isBarred)) return "busy";
    return free.length > 0 && !isBarred ? "taken" : "none";
  }
}
