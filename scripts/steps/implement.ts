// Summary: Have an agent implement a ticket on its branch
// Usage: make agent-implement N=<ticket>

import { runAgent } from "../../lib/agent/pass.ts";
import { quoted } from "../../lib/agent/prompt.ts";
import { stepCommand } from "../../lib/by-hand.ts";
import type { Pass } from "../../lib/events.ts";
import type { Run } from "../../lib/run.ts";
import type { Ticket } from "../../lib/trackers/ticket.ts";
import { spawn } from "./spawn.ts";

export async function implement(run: Run, ticket: Ticket): Promise<Pass> {
  await using workspace = await spawn(run, ticket);
  const { base, commit } = workspace;
  // A story's tests are no earlier try.
  const known = [base, run.journal.progress(ticket).trail.latest.tests?.commit ?? base];
  const earlier = known.includes(commit) ? "" : await run.repo.sh`git log -50 --format=%s ${commit} --not ${known} --`;
  return await runAgent(run, ticket, workspace, "implement", { earlier: quoted(earlier) });
}

stepCommand(import.meta, implement);
