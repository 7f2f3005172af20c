// Summary: Have an agent implement a ticket on its branch
// Usage: make agent-implement N=<ticket>

import { runAgent } from "../../lib/agent/pass.ts";
import { quoted } from "../../lib/agent/prompt.ts";
import { stepCommand } from "../../lib/by-hand.ts";
import type { Pass } from "../../lib/events.ts";
import type { Run } from "../../lib/run.ts";
import { withWorkSoFar } from "../../lib/tasks/history.ts";
import type { Ticket } from "../../lib/trackers/ticket.ts";
import { spawn } from "./spawn.ts";

export async function implement(run: Run, ticket: Ticket): Promise<Pass> {
  await using workspace = await spawn(run, ticket);
  const { base, commit } = workspace;
  if (ticket.task && run.journal.progress(ticket).request?.fingerprint !== ticket.fingerprint)
    run.journal.append({ type: "request", ticket: ticket.id, fingerprint: ticket.fingerprint, commit });
  const { trail, request } = run.journal.progress(ticket);
  // A story's tests are no earlier try, and nor is what a task builds on.
  const known = [base, trail.latest.tests?.commit ?? base, request?.commit ?? base];
  const earlier = known.includes(commit) ? "" : await run.repo.sh`git log -50 --format=%s ${commit} --not ${known} --`;
  const told = request ? await withWorkSoFar(run, ticket, base, request.commit) : ticket;
  return await runAgent(run, told, workspace, "implement", { earlier: quoted(earlier) });
}

stepCommand(import.meta, implement);
