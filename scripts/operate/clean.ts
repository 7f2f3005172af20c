// Summary: Remove leftover sandboxes, stacks, layers and images, old logs, and the branches of finished tickets
// Usage: make agent-clean [DRY_RUN=1] [DAYS=<days of logs to keep>] [ALL=1]
// Unlanded work and whatever is in use always stay. ALL=1 also removes the current layer, images and stack cache, which are rebuilt.

import { command } from "../../lib/command.ts";
import { Failure, messageOf } from "../../lib/failure.ts";
import { backendsUsed, type Leftover, leftBranches, leftFiles, leftInBackend } from "../../lib/leftovers.ts";
import { recoverShells } from "../../lib/recover.ts";
import type { Run } from "../../lib/run.ts";
import { count, print, say } from "../../lib/terminal.ts";

/** Resolves to whether it could look everywhere. */
export async function clean(run: Run, days: number, all: boolean, tell: (line: string) => void): Promise<boolean> {
  let isWhole = true;
  // An engine or a tracker that is down must not keep the rest from being cleaned.
  const unreachable = (what: string) => (error: unknown) => {
    say(`cannot look at ${what}: ${messageOf(error)}`);
    isWhole = false;
    return [];
  };
  await recoverShells(run);
  const found: Leftover[] = [];
  for (const name of await backendsUsed(run))
    found.push(...(await leftInBackend(run, name, all).catch(unreachable(name))));
  found.push(...(await leftBranches(run).catch(unreachable("the branches"))), ...leftFiles(run, days));

  let logs = 0;
  const removed = run.dryRun ? "would remove" : "removed";
  for (const { kind, name, kept, remove } of found) {
    run.signal.throwIfAborted();
    const reason = kept ?? (!run.dryRun && (await remove?.()) === false && "it is in use");
    if (reason) tell(`kept ${kind} ${name}: ${reason}`);
    else if (kind === "log" && !run.dryRun) logs++;
    else tell(`${removed} ${kind} ${name}`);
  }
  if (logs > 0) tell(`removed ${count(logs, "log file")}`);
  if (found.length === 0 && isWhole) tell("There is nothing to clean.");
  return isWhole;
}

command(import.meta, async (run, { DAYS = "7", ALL }) => {
  if (!/^\d+$/.test(DAYS)) throw new Failure(`DAYS must be a whole number, not "${DAYS}"`);
  return (await clean(run, Number(DAYS), Boolean(ALL), print)) ? 0 : 1;
});
