// Keeps the launcher's verdict on the base, and gates the base in the background whenever that is out of date.

import { asOutage } from "../disk.ts";
import type { Red } from "../events.ts";
import type { Run } from "../run.ts";

/** A red may have come from outside, such as a registry that was down. */
const RETRY_RED_MS = 5 * 60_000;
/** A green counts for this long even if the base has moved on, or a busy committer would starve the queue. */
const GRACE_MS = 2000;

export class BaseWatch {
  isBusy = false;
  private last?: { base: string; isRed: boolean; at: number };
  /** Nobody has asked since the last verdict came in. */
  private isNews = false;

  constructor(
    private readonly run: Run,
    private readonly gate: (run: Run, base: string) => Promise<Red | undefined>,
    private readonly done: (error?: unknown) => void,
  ) {}

  /** Whether this run has seen the base red, and nothing has mended it since. */
  get isRed(): boolean {
    return Boolean(this.last && this.run.journal.read().base?.red);
  }

  verdict(base: string): "green" | "red" | "unknown" {
    const isKnown = this.isKnown(base);
    this.isNews = false;
    if (isKnown) return this.isRed ? "red" : "green";
    if (!this.isBusy) void this.refresh(base);
    return "unknown";
  }

  private isKnown(base: string): boolean {
    const { last } = this;
    // The lander may since have found a green base red, and `make gates` a red one green.
    if (!last || last.isRed !== this.isRed) return false;
    const age = performance.now() - last.at;
    if (last.isRed) return last.base === base && age < RETRY_RED_MS;
    return last.base === base || (this.isNews && age < GRACE_MS);
  }

  private async refresh(base: string): Promise<void> {
    this.isBusy = true;
    let failure: unknown;
    try {
      this.last = { base, isRed: Boolean(await this.gate(this.run, base)), at: performance.now() };
      this.isNews = true;
    } catch (error) {
      failure = asOutage(error);
    }
    this.isBusy = false;
    this.done(failure);
  }
}
