// The process that works one task in the background. Its arguments are the repository and the ticket.

import { existsSync } from "node:fs";
import { sayStarted } from "../../lib/background.ts";
import { Stopped, stopOnSignals } from "../../lib/command.ts";
import { messageOf } from "../../lib/failure.ts";
import { hold } from "../../lib/hold.ts";
import { checkAgents } from "../../lib/preflight.ts";
import { openRun } from "../../lib/run.ts";
import { workTask } from "../../lib/tasks/worker.ts";
import { say } from "../../lib/terminal.ts";
import { lockName, pick, workerLock } from "../../lib/tickets.ts";
import { planFor } from "../plan.ts";

async function work(folder: string = "", id: string = ""): Promise<void> {
  const run = await openRun(folder, { named: id });
  stopOnSignals(run);
  const ticket = await pick(run, id);
  using _presence = run.locks.take(workerLock());
  sayStarted();
  try {
    await checkAgents(run);
    await workTask(run, planFor(run, { only: [id] }), ticket, true);
  } catch (error) {
    // Nobody is watching, so the status and the report have to say it.
    using lock = error instanceof Stopped || !existsSync(run.repo.state) ? undefined : run.locks.take(lockName(ticket));
    if (lock) await hold(run, await pick(run, id), `its work stopped: ${messageOf(error)}`);
    throw error;
  }
}

work(...process.argv.slice(2)).catch((error) => {
  say(messageOf(error));
  process.exitCode = 1;
});
