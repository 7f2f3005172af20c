// Summary: Start a one-off task from a few words or an issue's address, or follow one up
// Usage: make agent-task [TEXT=<words or address>] [FILE=<path>] [BRANCH=<branch>] [N=<task>] [WAIT=1]
// BRANCH= continues a local or remote branch, and N= follows up a task. Once it is reviewed and green, it waits for
// make land or make agent-publish. WAIT=1 stays until then, and exits 2 if the task needs you before that.

import { resolve } from "node:path";
import { type Args, command } from "../../lib/command.ts";
import { Failure, messageOf } from "../../lib/failure.ts";
import { baseCommit } from "../../lib/git/repo.ts";
import { CWD } from "../../lib/kit.ts";
import { checkAgents } from "../../lib/preflight.ts";
import { isReady } from "../../lib/queue.ts";
import type { Run } from "../../lib/run.ts";
import { choicesFor } from "../../lib/tasks/ready.ts";
import { addFollowUp, addTask } from "../../lib/tasks/task.ts";
import { startWorker, workTask } from "../../lib/tasks/worker.ts";
import { oneLine, print } from "../../lib/terminal.ts";
import { readTextFile } from "../../lib/text-file.ts";
import { named, type Ticket } from "../../lib/trackers/ticket.ts";
import { PAUSED, waitsOf } from "../../lib/waits.ts";
import { planFor } from "../plan.ts";

function textOf({ TEXT = "", FILE }: Args): string {
  try {
    return FILE ? `${TEXT}\n\n${readTextFile(resolve(CWD, FILE))}` : TEXT;
  } catch (error) {
    throw new Failure(`FILE cannot be read: ${messageOf(error)}`);
  }
}

/** Returns the exit code. */
async function waitFor(run: Run, ticket: Ticket): Promise<number> {
  const entry = await workTask(run, planFor(run, { only: [ticket.id] }), ticket, false);
  if (!entry) throw new Failure(`the task ${ticket.id} is gone`);
  const { state, progress } = entry;
  print(
    `${ticket.id}${isReady(entry) ? "" : ` is ${state === "ready" ? "waiting" : state}`}: ${oneLine(entry.reason, 4000) || "it cannot go on yet"}`,
  );
  if (isReady(entry)) print(`next: ${choicesFor(ticket).join("\n      ")}`);
  if (isReady(entry) || state === "done") return 0;
  const next = state === "held" ? `agent-task ${named(ticket)} TEXT='...'` : `agent-run ${named(ticket)}`;
  print([...waitsOf(run, await baseCommit(run.repo)), `next: make ${next}`].join("\n"));
  return progress.errors.length > 0 ? 1 : 2;
}

command(
  import.meta,
  async (run, args) => {
    const { N, BRANCH, WAIT } = args;
    if (N && BRANCH) throw new Failure("a follow-up stays on its task's branch; give either N= or BRANCH=");
    const text = textOf(args);
    const ticket = N ? await addFollowUp(run, N, text) : await addTask(run, { text, branch: BRANCH }, checkAgents);
    if (!ticket.task)
      return print(`ticket ${ticket.id} is queued, with your note\nnext: make agent-run ${named(ticket)}`);
    if (WAIT) {
      if (N) await checkAgents(run);
      return waitFor(run, ticket);
    }
    await startWorker(run, ticket);
    print(`${ticket.id} has ${N ? "your follow-up" : `started: ${ticket.title}`}`);
    print(`next: make agent-logs ${named(ticket)}\n      make agent-wait ${named(ticket)}`);
    if (run.journal.read().isPaused) print(`No agent starts yet: ${PAUSED}.`);
  },
  ({ N }) => (N ? "all" : "own"),
);
