// The chore that follows work on tickets, whether that went well or not.

import { Stopped, stopOnSignals } from "../command.ts";
import { messageOf } from "../failure.ts";
import { openRun } from "../run.ts";
import { say } from "../terminal.ts";
import { Chore } from "./chore.ts";

export class Debrief extends Chore {
  private get isDue(): boolean {
    const { hasNewWork, isPaused } = this.run.journal.read();
    return hasNewWork && !isPaused;
  }

  override async startIfDue(): Promise<void> {
    if (this.work && this.isDue) await super.startIfDue();
  }

  /** For a run that ends before it goes idle. One that the user stopped is simply over. */
  async atEnd(): Promise<void> {
    const { run, work } = this;
    try {
      if (!work || this.isBusy || run.signal.reason instanceof Stopped || !this.isDue) return;
      // The error that ended the run has aborted its signal, and nothing can start under that.
      const fresh = run.signal.aborted ? await openRun(run.repo.root) : run;
      if (fresh !== run) stopOnSignals(fresh);
      await work(fresh);
    } catch (error) {
      say(messageOf(error));
    }
  }
}
