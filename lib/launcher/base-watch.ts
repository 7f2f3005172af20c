// Keeps the launcher's verdict on the base, and gates the base in the background whenever that is out of date.

import type { Red } from "../events.ts";
import type { Run } from "../run.ts";

/** A red may have come from outside, such as a registry that was down. */
const RETRY_RED_MS = 5 * 60_000;

export class BaseWatch {
  isBusy = false;
  private last?: { base: string; red?: Red; at: number; isNew?: boolean };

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
    const { last } = this;
    // The lander may since have found a green base red, and `make gates` a red one green.
    const stands = last && Boolean(last.red) === this.isRed;
    // A green that has just come in counts once even if the base has moved on, or a busy committer would starve the queue.
    const applies = last?.base === base || (last?.isNew && !last.red && performance.now() - last.at < 2000);
    if (last) last.isNew = false;
    if (stands && applies && (!last.red || performance.now() - last.at < RETRY_RED_MS))
      return last.red ? "red" : "green";
    if (!this.isBusy) void this.refresh(base);
    return "unknown";
  }

  private async refresh(base: string): Promise<void> {
    this.isBusy = true;
    let failure: unknown;
    try {
      this.last = { base, red: await this.gate(this.run, base), at: performance.now(), isNew: true };
    } catch (error) {
      failure = error;
    }
    this.isBusy = false;
    this.done(failure);
  }
}
