// The journal's events, folded into what the steps and the views ask about.

import { dayOf } from "../clock.ts";
import { isErrand, isWriter } from "../config/schema.ts";
import type { Event, Stored } from "../events.ts";
import { advance, FRESH, type Progress } from "../progress.ts";
import { Ledger } from "../spend/ledger.ts";
import { Tally } from "./tally.ts";

type Of<Type> = Stored<Extract<Event, { type: Type }>>;

const MAX_GREEN = 1000;

const noCrashes = (): Record<"writers" | "reviewers", Set<string>> => ({ writers: new Set(), reviewers: new Set() });

/** lib/journal/snapshot.ts saves it, so its fields hold data and no functions. */
export class State {
  /** Tickets that have begun and not landed. */
  readonly tickets = new Map<string, Progress>();
  readonly landings: Of<"landed">[] = [];
  /** Each ticket's landing, unless it has been queued again since. */
  readonly lastLanding = new Map<string, Of<"landed">>();
  /** The keys of the latest trees that have passed the gates. */
  readonly green = new Set<string>();
  /** The runs of the gates that have not ended, by log. */
  readonly gating = new Map<string, Of<"gating">>();
  readonly ledger = new Ledger();
  readonly tally = new Tally();
  /** The latest for each account, and for each runtime's window. */
  readonly limits = new Map<string, Of<"limit">>();
  readonly plans = new Map<string, Of<"plan">>();
  /** The account of each ticket's pass that is under way. */
  private readonly payers = new Map<string, string>();
  /** By day. */
  readonly pullsOpened = new Map<string, number>();
  /** The tickets whose agent has crashed, since one of its kind last did not. */
  crashes = noCrashes();
  lastRun?: Of<"run">;
  /** Why the latest launcher ended, if nobody stopped it. */
  died?: string;
  base?: Of<"base">;
  /** By `make agent-pause`. It outlasts the launcher. */
  isPaused = false;
  /** By `make agent-concurrency`, for the latest run. */
  concurrency?: number;
  /** When each errand last began. */
  readonly errands = new Map<string, string>();
  /** Tickets have been worked in the latest run, and no improver has begun since. */
  hasNewWork = false;

  apply(event: Stored): void {
    if ("ticket" in event) {
      const progress = advance(this.tickets.get(event.ticket) ?? FRESH, event);
      if (progress === FRESH) this.tickets.delete(event.ticket);
      else this.tickets.set(event.ticket, progress);
      this.hasNewWork = this.tally.add(event) || this.hasNewWork;
    }
    switch (event.type) {
      case "run":
        [this.lastRun, this.crashes, this.died, this.concurrency] = [event, noCrashes(), undefined, undefined];
        for (const limit of this.limits.values()) limit.strikes = 0;
        this.gating.clear();
        this.hasNewWork = false;
        break;
      case "pause":
        this.isPaused = event.paused;
        break;
      case "concurrency":
        this.concurrency = event.agents;
        break;
      case "started":
        if (isErrand(event.step)) this.errands.set(event.step, event.at);
        if (event.step === "improve") this.hasNewWork = false;
        break;
      case "died":
        this.died = event.reason;
        break;
      case "base":
        this.base = event;
        break;
      case "gating":
        this.gating.set(event.log, event);
        break;
      case "gated":
        this.gating.delete(event.log);
        break;
      case "gates":
        this.green.delete(event.key);
        if (!event.red) this.green.add(event.key);
        if (this.green.size > MAX_GREEN) this.green.delete(this.green.values().next().value as string);
        break;
      case "pass": {
        const kind = isWriter(event.step) ? "writers" : "reviewers";
        const crashed = isErrand(event.step) ? new Set<string>() : this.crashes[kind];
        if (event.crashed) crashed.add(event.ticket);
        else crashed.clear();
        // One good call proves nothing: a provider may fail at the same point of every pass.
        const limit = event.outcome !== "interrupted" && this.limits.get(this.payers.get(event.ticket) ?? "");
        if (limit) limit.strikes = 0;
        if (limit && event.at > limit.until) this.limits.delete(limit.account);
        this.payers.delete(event.ticket);
        break;
      }
      case "spend":
        this.ledger.add(event);
        this.payers.set(event.ticket, event.account);
        break;
      case "limit":
        this.limits.set(event.account, event);
        break;
      case "plan":
        this.plans.set(`${event.runtime} ${event.window}`, event);
        break;
      case "published": {
        const day = dayOf(new Date(event.at));
        this.pullsOpened.set(day, (this.pullsOpened.get(day) ?? 0) + Number(event.opened));
        break;
      }
      case "requeued":
        this.lastLanding.delete(event.ticket);
        break;
      case "landed":
        this.landings.push(event);
        this.lastLanding.set(event.ticket, event);
    }
  }
}
