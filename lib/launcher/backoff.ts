// How long the launcher holds off, after an outage, a usage limit or the daily cap. No ticket is charged for any of them.

import { Failure, type Outage, Paused } from "../failure.ts";
import { say } from "../terminal.ts";

const MAX_OUTAGES = 8;
/** Long enough for a five-hour limit. A run that is not the loop ends rather than wait for more. */
const MAX_WAIT_MS = 6 * 3_600_000;

export class Backoff {
  private outages = 0;
  private pause?: { until: number; agentsOnly: boolean; isWorthWaiting: boolean };

  constructor(private readonly forever: boolean) {}

  /** By the wall clock, which keeps going while a laptop sleeps. */
  get current(): { agentsOnly: boolean; isWorthWaiting: boolean } | undefined {
    return this.pause && Date.now() < this.pause.until ? this.pause : undefined;
  }

  succeeded(): void {
    this.outages = 0;
  }

  /** Throws once a run that is not the loop has tried for long enough. */
  failed(outage: Outage): void {
    if (this.current) return;
    const isLimit = outage instanceof Paused;
    const hasLasted = isLimit ? outage.kind === "lasting" : ++this.outages > MAX_OUTAGES;
    if (hasLasted && !this.forever) throw new Failure(`${outage.message}; gave up after ${MAX_OUTAGES} tries`);
    const until = isLimit ? outage.until : Date.now() + Math.min(2 ** this.outages, 300) * 1000;
    const isWorthWaiting = !isLimit || (outage.kind !== "cap" && until - Date.now() <= MAX_WAIT_MS);
    this.pause = { until, agentsOnly: isLimit, isWorthWaiting };
    say(isLimit ? outage.message : `${outage.message}; the queue waits ${Math.round((until - Date.now()) / 1000)} s`);
  }
}
