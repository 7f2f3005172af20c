// Summary: Have an agent fix what the gates or the review found
// Usage: make agent-repair N=<ticket>

import { createReadStream, existsSync } from "node:fs";
import { runAgent } from "../../lib/agent/pass.ts";
import { listed, quoted } from "../../lib/agent/prompt.ts";
import { stepCommand } from "../../lib/by-hand.ts";
import type { Pass } from "../../lib/events.ts";
import { Waiting } from "../../lib/failure.ts";
import { excerptOf } from "../../lib/log.ts";
import { liftDocsRed } from "../../lib/record/docs-gate.ts";
import type { Run } from "../../lib/run.ts";
import { workOf } from "../../lib/tickets.ts";
import { named, type Ticket } from "../../lib/trackers/ticket.ts";
import { spawn } from "./spawn.ts";

export async function repair(run: Run, ticket: Ticket): Promise<Pass> {
  await workOf(run, ticket);
  if (await liftDocsRed(run, ticket)) throw new Waiting(`it needs no repair; make agent-run ${named(ticket)} lands it`);
  const { red, issues } = run.journal.progress(ticket);
  // The gates ran on the branch merged with the base, and the failure may show only there.
  await using workspace = await spawn(run, ticket, { catchUp: Boolean(red) });

  const log = red && existsSync(red.log) ? `${workspace.sandbox.root}/pass/gates.log` : "";
  if (red && log) await workspace.sandbox.put(log, createReadStream(red.log));
  return await runAgent(run, ticket, workspace, "repair", {
    issues: listed(issues),
    failure: red ? quoted(`${red.gate}: ${red.command}\n${red.reason}\n\n${excerptOf(red.log)}`) : "",
    log,
  });
}

stepCommand(import.meta, repair);
