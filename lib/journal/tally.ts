// How tickets fared under each version of the prompts. A ticket counts for the version that its first pass had.

import { isErrand } from "../config/schema.ts";
import type { TicketEvent } from "../events.ts";

/** One ticket, from its first pass. */
interface Attempt {
  /** Empty in a journal from before versions were recorded. */
  version: string;
  pipeline: "standard" | "story";
  repairs: number;
  usd: number;
  wasHeld: boolean;
  isMixed: boolean;
}

/** Sums over the tickets that have landed or been held. */
export interface Score extends Pick<Attempt, "version" | "pipeline" | "usd"> {
  tickets: number;
  landed: number;
  /** At any time, even if they landed afterwards. */
  held: number;
  /** Landed with no repair and no hold. */
  firstPass: number;
  rounds: number;
  /** Those that had a later pass under another version. */
  mixed: number;
}

const NO_SCORE = { tickets: 0, landed: 0, held: 0, firstPass: 0, rounds: 0, mixed: 0, usd: 0 };

export class Tally {
  /** In the order of their first use. */
  readonly versions = new Set<string>();
  private readonly open = new Map<string, Attempt>();
  private readonly closed = new Map<string, Score>();

  /** Returns whether the event tells how a ticket's work went. */
  add(event: TicketEvent): boolean {
    if (event.type === "started" && !isErrand(event.step)) this.begin(event.ticket, event.prompts ?? "");
    const attempt = this.open.get(event.ticket);
    if (!attempt) return false;
    switch (event.type) {
      case "started":
        if (event.step === "refine") attempt.pipeline = "story";
        return false;
      case "spend":
        attempt.usd += event.usd;
        return false;
      case "pass":
        if (event.outcome === "interrupted") return false;
        if (event.step === "repair") attempt.repairs++;
        return true;
      case "held":
        // Work that only waits for a person's yes has not failed.
        attempt.wasHeld ||= !event.landable;
        return true;
      case "landed":
      case "replaced":
        addTo(this.closed, attempt, event.type === "landed");
        this.open.delete(event.ticket);
        return false;
      default:
        return event.type === "red" || event.type === "error";
    }
  }

  scores(): Score[] {
    const scores = new Map(this.closed);
    for (const attempt of this.open.values()) addTo(scores, attempt, false);
    return [...scores.values()];
  }

  private begin(ticket: string, version: string): void {
    const fresh: Attempt = { version, pipeline: "standard", repairs: 0, usd: 0, wasHeld: false, isMixed: false };
    const attempt = this.open.get(ticket) ?? fresh;
    attempt.isMixed ||= attempt.version !== version;
    this.open.set(ticket, attempt);
    this.versions.add(version);
  }
}

function addTo(scores: Map<string, Score>, attempt: Attempt, hasLanded: boolean): void {
  const { version, pipeline, repairs, usd, wasHeld, isMixed } = attempt;
  if (!hasLanded && !wasHeld) return;
  const key = `${pipeline} ${version}`;
  const sum = scores.get(key) ?? NO_SCORE;
  scores.set(key, {
    version,
    pipeline,
    tickets: sum.tickets + 1,
    landed: sum.landed + Number(hasLanded),
    held: sum.held + Number(wasHeld),
    firstPass: sum.firstPass + Number(hasLanded && !wasHeld && repairs === 0),
    rounds: sum.rounds + 1 + repairs,
    mixed: sum.mixed + Number(isMixed),
    usd: sum.usd + usd,
  });
}
