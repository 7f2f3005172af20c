// Summary: Create a ticket's branch, and start a fresh sandbox on it
// Usage: make agent-spawn N=<ticket>

import { ticketCommand } from "../../lib/by-hand.ts";
import { Failure } from "../../lib/failure.ts";
import { beginBranch, checkNotInUse, isOnlyBegun } from "../../lib/git/checkout.ts";
import { workOn } from "../../lib/git/merge.ts";
import { baseCommit, short, tipOf } from "../../lib/git/repo.ts";
import { checkSupported } from "../../lib/git/supported.ts";
import type { Run } from "../../lib/run.ts";
import { openWorkspace, type Workspace } from "../../lib/sandboxes/workspace.ts";
import { print } from "../../lib/terminal.ts";
import { branchOf, named, type Ticket } from "../../lib/trackers/ticket.ts";

/** A sandbox for a writer. The base is brought in first with `catchUp`, or if the user has dropped the branch's fork. */
export async function spawn(
  run: Run,
  ticket: Ticket,
  { catchUp = false }: { catchUp?: boolean } = {},
): Promise<Workspace> {
  const { repo } = run;
  const branch = branchOf(ticket);
  await repo.fetchBase?.();
  const [base, tip] = await Promise.all([baseCommit(repo), tipOf(repo, branch), checkNotInUse(repo, branch)]);

  const hasMoved = tip && !(await isOnlyBegun(repo, branch));
  const work = hasMoved ? await workOn(repo, tip, base, run.journal.progress(ticket).fork) : undefined;
  if (work && work.tip !== work.fork)
    return openWorkspace(run, { branch, commit: work.tip, base, catchUp: catchUp || work.stranded ? work : undefined });

  // A branch with no work on it starts from today's base.
  if (!(await beginBranch(repo, branch, tip, base)))
    throw new Failure(`git will not set ${branch}; is another git command running?`);
  return openWorkspace(run, { branch, commit: base, base });
}

ticketCommand(import.meta, async (run, ticket) => {
  await checkSupported(run.repo, await baseCommit(run.repo));
  await using workspace = await spawn(run, ticket);
  const { branch, commit, sandbox, setupRed } = workspace;
  if (setupRed) {
    const what = setupRed.gate === "stack" ? "the stack" : "AGENT_SETUP";
    throw new Failure(`${what} failed (${setupRed.reason}); see ${setupRed.log}`);
  }
  print(
    `${branch} is at ${short(commit)}, and a ${sandbox.backend.name} sandbox starts on it\nnext: make agent-implement ${named(ticket)}`,
  );
});
