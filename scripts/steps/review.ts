// Summary: Have an agent review a ticket's branch in a fresh sandbox
// Usage: make agent-review N=<ticket>

import { hasSecondReview } from "../../lib/agent/adapter.ts";
import { runAgent } from "../../lib/agent/pass.ts";
import { listed, quoted, type Values } from "../../lib/agent/prompt.ts";
import { stepCommand } from "../../lib/by-hand.ts";
import type { Role } from "../../lib/config/schema.ts";
import type { Pass } from "../../lib/events.ts";
import { tipOf } from "../../lib/git/repo.ts";
import type { Run } from "../../lib/run.ts";
import { openWorkspace } from "../../lib/sandboxes/workspace.ts";
import { workOf } from "../../lib/tickets.ts";
import { branchOf, type Ticket } from "../../lib/trackers/ticket.ts";

const MAX_DIFF_BYTES = 100_000;

export async function review(run: Run, ticket: Ticket): Promise<Pass> {
  const { halfApproved, fingerprint, summary, asked } = run.journal.progress(ticket);
  const tip = await tipOf(run.repo, branchOf(ticket));
  const isSecond = hasSecondReview(run.config) && halfApproved === tip && fingerprint === ticket.fingerprint;
  return judge(run, ticket, isSecond ? "second_review" : "review", { summary: quoted(summary), asked: listed(asked) });
}

/** A pass that reads the branch and its diff. What it changes is thrown away. */
export async function judge(run: Run, ticket: Ticket, role: Role, values: Values = {}): Promise<Pass> {
  const { base, tip, fork } = await workOf(run, ticket);
  await using workspace = await openWorkspace(run, { branch: branchOf(ticket), commit: tip, base });
  // Setup ran the branch's own code. Nothing that it left running may stay to write the verdict.
  if (workspace.ranSetup) await workspace.sandbox.restart();

  const { stdout: diff } = await run.repo.sh
    .try`git diff-tree -M --stat -p ${fork} ${tip} | head -c ${String(MAX_DIFF_BYTES)}`;
  const cut = Buffer.byteLength(diff) >= MAX_DIFF_BYTES ? "100 KB" : "";
  return await runAgent(run, ticket, workspace, role, { fork, diff: quoted(diff), cut, ...values });
}

stepCommand(import.meta, review);
