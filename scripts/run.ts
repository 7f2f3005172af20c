// Summary: Work the queue until nothing can start, then print the report
// Usage: make agent-run [N="<tickets>"] [DRY_RUN=1]
// DRY_RUN=1 runs the agents and the gates, but changes neither the base nor a ticket. A real run then lands their work.

import { command } from "../lib/command.ts";
import { Launcher } from "../lib/launcher/launcher.ts";
import { takeLauncherLock } from "../lib/launcher/presence.ts";
import { checkAgents } from "../lib/preflight.ts";
import { isReady } from "../lib/queue.ts";
import type { Run } from "../lib/run.ts";
import { noticeMerges } from "../lib/tasks/merged.ts";
import { say } from "../lib/terminal.ts";
import { pick, readQueue } from "../lib/tickets.ts";
import { finder } from "../lib/trackers/blockers.ts";
import { named } from "../lib/trackers/ticket.ts";
import { PAUSED } from "../lib/waits.ts";
import { planFor } from "./plan.ts";
import { printReport, report } from "./steps/report.ts";

/** Returns the exit code. */
export async function runQueue(run: Run, N?: string): Promise<number> {
  const listing = await run.tracker.list();
  const names = N && (finder(listing.tickets)(N) ? [N] : N.split(/[\s,]+/).filter(Boolean));
  const only = names ? await Promise.all(names.map(async (typed) => (await pick(run, typed)).id)) : undefined;
  const since = new Date().toISOString();
  let wentWell: boolean;
  {
    using _lock = takeLauncherLock(run);
    await checkAgents(run);
    await noticeMerges(run);
    if (run.dryRun) say("dry run: agents and gates run, but neither the base nor a ticket will change");
    wentWell = await new Launcher(run, planFor(run, { only })).work();
  }
  printReport(await report(run, since));
  if (run.journal.read().isPaused) say(PAUSED);

  const chosen = only ? (await readQueue(run)).entries.filter(({ ticket }) => only.includes(ticket.id)) : [];
  const unfinished = chosen.filter((entry) => entry.state !== "done" && !isReady(entry));
  for (const { ticket, state, reason } of chosen) {
    if (state === "done") say(reason || "it is already done", ticket);
    if (state === "idle") say(`it is not queued; queue it with make agent-requeue ${named(ticket)}`, ticket);
  }
  if (!wentWell) return 1;
  return only?.length === 1 && unfinished.length === 1 && !run.dryRun ? 2 : 0;
}

command(import.meta, (run, { N }) => runQueue(run, N));
