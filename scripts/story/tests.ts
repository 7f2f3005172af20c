// A story's tests come first. They must fail without the work, and only their author may change them.

import { Waiting } from "../../lib/failure.ts";
import { type Change, changes } from "../../lib/git/changes.ts";
import { moveBranch } from "../../lib/git/checkout.ts";
import { editTree, mergeTree, scratchCommit, userCommit, workOn } from "../../lib/git/merge.ts";
import { tipOf } from "../../lib/git/repo.ts";
import { isTestFile } from "../../lib/landing/holds.ts";
import { excerptOf } from "../../lib/log.ts";
import type { Run } from "../../lib/run.ts";
import { say, some } from "../../lib/terminal.ts";
import { workOf } from "../../lib/tickets.ts";
import { branchOf, type Ticket } from "../../lib/trackers/ticket.ts";
import { gates } from "../steps/gates.ts";
import type { Verdict } from "./outputs.ts";

export async function checkTests(run: Run, ticket: Ticket): Promise<Verdict> {
  const { repo } = run;
  const { latest, locked } = run.journal.progress(ticket).trail;
  const { fork, tip } = await workOf(run, ticket);
  const changed = await changes(repo, fork, tip);
  const tests = testsAmong(changed, [Object(latest.tests?.output).files, locked].flat());
  const back = (issue: string): Verdict => ({ outcome: "changes", issues: [issue] });
  if (tests.length === 0) return back("the branch has no test file; write the tests in files of their own");

  // Once there is an implementation, the tests are tried without it.
  const alone = latest.implement && (await scratchCommit(repo, await editTree(repo, `${fork}^{tree}`, tests), [fork]));
  const red = await gates(run, alone || tip, false, [ticket.id]);
  if (!red) return back("the gates pass with these tests and no implementation, so the tests prove nothing");
  if (red.gate === "setup")
    return back(`setup fails (${red.reason}), so the tests did not run:\n${excerptOf(red.log)}`);
  const failure = `Without the work, the gate ${red.gate} fails (${red.reason}):\n${excerptOf(red.log).slice(-3000)}`;
  const notes = [latest.tests?.summary, failure].filter(Boolean).join("\n\n");
  return { outcome: "done", notes, locked: tests.map(({ path }) => path) };
}

/** Files that look like tests or that their author named, or else all that are new. A stub in the source stays free. */
function testsAmong(changed: Change[], named: unknown[]): Change[] {
  const present = changed.filter(({ status }) => status !== "D");
  const tests = present.filter(({ path }) => isTestFile(path) || named.includes(path));
  return tests.length > 0 ? tests : present.filter(({ status }) => status === "A");
}

/**
 * Undoes whatever writers have done to the tests since the last look. A person's own edits between passes stay.
 * `doubts` are for the tests' author: a writer's objection, or a conflict in them that someone else settled.
 */
export async function guardTests(run: Run, ticket: Ticket): Promise<{ restored?: string[]; doubts: string[] }> {
  const { repo } = run;
  const { fork: knownFork, trail } = run.journal.progress(ticket);
  const { unguarded, locked, latest, passes } = trail;
  const branch = branchOf(ticket);
  const tip = await tipOf(repo, branch);
  if (!unguarded || !tip) return { doubts: [] };

  // What the base has done to those files meanwhile is not the writer's doing.
  const fork = knownFork ?? unguarded.commit;
  const expected = await mergeTree(repo, fork, await workOn(repo, unguarded.commit, fork, unguarded.fork));
  const merged = locked.filter((path) => expected.conflicts.includes(path));
  const undo = (await changes(repo, tip, expected.tree)).filter(
    ({ path }) => locked.includes(path) && !merged.includes(path),
  );
  const restored = undo.map(({ path }) => path);
  if (undo.length > 0) {
    const commit = await userCommit(
      repo,
      await editTree(repo, `${tip}^{tree}`, undo),
      [tip],
      "Put the story's tests back",
    );
    if (!(await moveBranch(repo, branch, tip, commit))) throw new Waiting(`you have changed or checked out ${branch}`);
    say(`a writer changed the story's tests, so ${some(restored)} is put back`, ticket);
  }

  const objection = Object(Object.values(latest).find(({ number }) => number === passes)?.output).wrongTest;
  const doubts = [
    typeof objection === "string" && objection.trim() && `the implementer says: ${objection.slice(0, 4000)}`,
    merged.length > 0 && `another agent settled a conflict in ${some(merged)}; check that no test was lost`,
  ];
  return { restored, doubts: doubts.filter((doubt) => typeof doubt === "string" && doubt !== "") as string[] };
}
