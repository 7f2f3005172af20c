// How long the launcher holds off, after an outage, a usage limit or the daily cap. No ticket is charged for any of them.

import { availableAgent } from "../agent/available.ts";
import { activeLimits, dailyCap } from "../agent/limits.ts";
import { Failure, type Outage, Paused } from "../failure.ts";
import type { Entry } from "../queue.ts";
import type { Run } from "../run.ts";
import { say } from "../terminal.ts";

const MAX_OUTAGES = 8;
/** Long enough for a five-hour limit. A run that is not the loop ends rather than wait for more. */
const MAX_WAIT_MS = 6 * 3_600_000;
const REST_MS = 5 * 60_000;
const LAST_IN_LINE_MS = 3_600_000;

/** The provider keeps failing this ticket, and last did within `ms`. That may be an outage, or something in the ticket. */
function keepsFailing({ progress: { outages } }: Entry, ms: number): boolean {
  return outages !== undefined && outages.count > MAX_OUTAGES && Date.now() - outages.last < ms;
}

/** Its times are by the wall clock, which keeps going while a laptop sleeps. */
export class Backoff {
  private outages = 0;
  private until = 0;
  private readonly met = new Map<string, Paused>();

  constructor(
    private readonly run: Run,
    private readonly forever: boolean,
    private readonly report: (message: string) => void,
  ) {}

  succeeded(): void {
    this.outages = 0;
  }

  failed(outage: Outage, ticket: string = ""): void {
    if (outage instanceof Paused) return void this.met.set(ticket, outage);
    if (Date.now() < this.until) return;
    if (++this.outages > MAX_OUTAGES) this.giveUp(outage);
    const seconds = Math.min(2 ** this.outages, 300);
    this.until = Date.now() + seconds * 1000;
    say(`${outage.message}; the queue waits ${seconds} s`);
  }

  /** An outage holds back every ticket, and a limit or a cap only those whose next agent it covers. */
  async sift(entries: Entry[]): Promise<{ free: Entry[]; isWorthWaiting: boolean }> {
    if (Date.now() < this.until) return { free: [], isWorthWaiting: entries.length > 0 };
    const pauses = await this.pausesOf(entries);
    const distinct = [...new Set(pauses)].filter((pause) => pause !== undefined);
    for (const pause of distinct) {
      this.report(pause.message);
      if (pause.kind === "lasting") this.giveUp(pause);
    }
    // Each failure makes its whole account wait, so one ticket that always fails could keep the rest from starting.
    const unpaused = entries.filter((_, i) => !pauses[i]);
    const free = unpaused.filter((entry) => !(this.forever && keepsFailing(entry, REST_MS)));
    const place = (entry: Entry): number => Number(keepsFailing(entry, LAST_IN_LINE_MS));
    return {
      free: free.sort((a, b) => place(a) - place(b)),
      isWorthWaiting:
        free.length < unpaused.length ||
        distinct.some(({ kind, until }) => kind !== "cap" && until - Date.now() <= MAX_WAIT_MS),
    };
  }

  private pausesOf(entries: Entry[]): Promise<(Paused | undefined)[]> {
    const { run, met } = this;
    for (const [id, { until }] of met) if (until <= Date.now()) met.delete(id);
    const isLimited = activeLimits(run).length > 0 || dailyCap(run);
    const byAgent = new Map<string, Promise<Paused | undefined>>();
    const pauseOf = ({ ticket, progress: { next } }: Entry): Promise<Paused | undefined> | Paused | undefined => {
      if (met.has(ticket.id) || !isLimited || next === "land") return met.get(ticket.id);
      const key = `${next} ${ticket.runtime} ${ticket.model}`;
      // Any other error is met again, and dealt with, when the ticket starts.
      const asPause = (error: unknown): Paused | undefined => (error instanceof Paused ? error : undefined);
      if (!byAgent.has(key)) byAgent.set(key, availableAgent(run, next, ticket).then(asPause, asPause));
      return byAgent.get(key);
    };
    return Promise.all(entries.map(pauseOf));
  }

  private giveUp({ message }: Outage): void {
    if (!this.forever) this.run.stop(new Failure(`${message}; gave up after ${MAX_OUTAGES} tries`));
  }
}
