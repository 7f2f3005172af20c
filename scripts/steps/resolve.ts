// Summary: Have an agent settle a ticket's conflict with the base
// Usage: make agent-resolve N=<ticket>

import { runAgent } from "../../lib/agent/pass.ts";
import { listed, quoted } from "../../lib/agent/prompt.ts";
import { stepCommand } from "../../lib/by-hand.ts";
import type { Pass } from "../../lib/events.ts";
import type { Run } from "../../lib/run.ts";
import { workOf } from "../../lib/tickets.ts";
import type { Ticket } from "../../lib/trackers/ticket.ts";
import { spawn } from "./spawn.ts";

export async function resolve(run: Run, ticket: Ticket): Promise<Pass> {
  const { fork } = await workOf(run, ticket);
  await using workspace = await spawn(run, ticket, { catchUp: true });
  const conflicts = await workspace.sandbox.sh("git -c core.quotePath=false diff --name-only --diff-filter=U");
  const landed = await run.repo.sh`git log -30 --first-parent --format=${"%h %s"} ${`${fork}..${workspace.base}`} --`;
  return await runAgent(run, ticket, workspace, "resolve", {
    conflicts: listed(conflicts.split("\n").filter(Boolean)),
    landed: quoted(landed),
    generated: listed(run.config.AGENT_GENERATED),
    regenerate: quoted(run.config.AGENT_REGENERATE),
  });
}

stepCommand(import.meta, resolve);
