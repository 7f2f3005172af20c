// What the launcher does in the background when it has nothing else to do.

import { messageOf } from "../failure.ts";
import type { Run } from "../run.ts";
import { say } from "../terminal.ts";

const EVERY_MS = 10 * 60_000;

export class Chore {
  isBusy = false;
  private endedAt = -Infinity;

  constructor(
    protected readonly run: Run,
    protected readonly work: ((run: Run) => Promise<void>) | undefined,
    private readonly done: () => void,
  ) {}

  async startIfDue(): Promise<void> {
    const { run, work } = this;
    if (!work || this.isBusy || run.signal.aborted || performance.now() - this.endedAt < EVERY_MS) return;
    this.isBusy = true;
    try {
      await work(run);
    } catch (error) {
      if (!run.signal.aborted) say(messageOf(error));
    }
    [this.isBusy, this.endedAt] = [false, performance.now()];
    this.done();
  }
}
