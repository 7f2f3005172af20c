// An open view shows the tracker's last listing. While no launcher keeps that fresh, the view asks now and then.

import { messageOf } from "../failure.ts";
import type { Run } from "../run.ts";
import { oneLine } from "../terminal.ts";

const EVERY_MS = 60_000;

export class TrackerLook {
  /** Why the latest look failed. */
  error = "";
  private askedAt = 0;

  constructor(private readonly answered: () => void) {}

  /** It does not wait, so a tracker that hangs holds up no view. */
  askIfDue({ tracker, config }: Run, hasLauncher: boolean): void {
    if (hasLauncher) this.error = "";
    if (hasLauncher || Date.now() - this.askedAt < Math.max(EVERY_MS, config.AGENT_IDLE_SLEEP * 1000)) return;
    this.askedAt = Date.now();
    void tracker
      .list()
      .then(() => "", messageOf)
      .then((error) => {
        this.error = oneLine(error);
        this.answered();
      });
  }
}
