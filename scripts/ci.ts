// Summary: Work the queue from a fresh clone, as in GitHub Actions, and leave the state for the next run
// Usage: make agent-ci [MINUTES=<how long agents may work>]
// It needs AGENT_LAND=pr, and pushes the branch nightcrew-state. MINUTES=0 only saves what a killed run left.

import pLimit from "p-limit";
import { command, Stopped } from "../lib/command.ts";
import { Failure, messageOf } from "../lib/failure.ts";
import { connect, isPublic } from "../lib/github/client.ts";
import { takeLauncherLock } from "../lib/launcher/presence.ts";
import { restoreState, saveState } from "../lib/pulls/state-branch.ts";
import { noteTicketsAsCloned } from "../lib/pulls/state-journal.ts";
import { tendPulls } from "../lib/pulls/tend.ts";
import { needsWork } from "../lib/queue.ts";
import { finishLandings, keptSandboxes, reconcile } from "../lib/recover.ts";
import type { Run } from "../lib/run.ts";
import { say } from "../lib/terminal.ts";
import { readQueue } from "../lib/tickets.ts";
import { runQueue } from "./run.ts";
import { printReport, report } from "./steps/report.ts";

const SAVE_MS = 5 * 60_000;

/** Returns the exit code. */
export async function workInCi(run: Run, minutes: number): Promise<number> {
  if (run.config.AGENT_LAND !== "pr")
    throw new Failure("a local landing would be lost with this clone; set AGENT_LAND=pr");
  if (minutes > 0) await checkPrivacy(run);
  // What they remember is in the state folder, so each run would pay for them again, and then lose their proposals.
  Object.assign(run.config, { AGENT_AUDIT: "never", AGENT_IMPROVE: "never" });
  {
    using _lock = takeLauncherLock(run);
    await restoreState(run);
    if (minutes > 0) await noteTicketsAsCloned(run);
  }
  const inTurn = pLimit(1);
  const saveSoon = (): void => {
    if (inTurn.pendingCount === 0) void inTurn(() => saveState(run)).catch((error) => say(messageOf(error)));
  };
  const since = new Date().toISOString();
  const timeUp = new Stopped(`its ${minutes} minutes are up; the next run carries on from here`);
  try {
    if (minutes === 0) {
      if ((await keptSandboxes(run)).length > 0) await reconcile(run);
      return 0;
    }
    using _deadline = setTimeout(() => run.stop(timeUp), minutes * 60_000);
    if (await hasWork(run)) {
      // Spend that cannot be recorded would be under no cap, so this comes before any agent.
      await saveState(run, true);
      // For a machine that is lost with no warning.
      using _saves = setInterval(saveSoon, SAVE_MS);
      run.journal.listeners.push(({ type }) => type === "pass" && saveSoon());
      return await runQueue(run);
    }
  } catch (error) {
    if (error !== timeUp) throw error;
    say(timeUp.message);
  } finally {
    await inTurn(() => saveState(run));
  }
  printReport(await report(run, since));
  return 0;
}

async function checkPrivacy({ repo, tracker }: Run): Promise<void> {
  if (tracker.name !== "linear" || !(await isPublic(await connect(repo)))) return;
  throw new Failure(
    "this repository is public, and its state branch and job logs would quote Linear's tickets; use make agent-start on a machine of your own",
  );
}

/** Most scheduled runs have none, and need not build an image to find that out. */
async function hasWork(run: Run): Promise<boolean> {
  const isPending = await tendPulls(run);
  await finishLandings(run);
  return isPending || (await readQueue(run)).entries.some(needsWork);
}

command(import.meta, async (run, { MINUTES = "120" }) => {
  if (!/^\d{1,4}(\.\d+)?$/.test(MINUTES)) throw new Failure(`MINUTES must be a number below 10000, not "${MINUTES}"`);
  return workInCi(run, Number(MINUTES));
});
