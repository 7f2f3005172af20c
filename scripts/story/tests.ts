// A story's tests come first. They must fail without the work, and only their author may change them.

import { Waiting } from "../../lib/failure.ts";
import { type Change, changes, renames } from "../../lib/git/changes.ts";
import { moveBranch } from "../../lib/git/checkout.ts";
import { editTree, mergeTree, scratchCommit, userCommit, workOn } from "../../lib/git/merge.ts";
import { fileAt, type Repo, tipOf } from "../../lib/git/repo.ts";
import { isTestFile } from "../../lib/landing/holds.ts";
import { excerptOf } from "../../lib/log.ts";
import type { Run } from "../../lib/run.ts";
import { say, some } from "../../lib/terminal.ts";
import { workOf } from "../../lib/tickets.ts";
import { branchOf, type Ticket } from "../../lib/trackers/ticket.ts";
import { gateBase, gates } from "../steps/gates.ts";
import type { Verdict } from "./outputs.ts";

/** Only its name says that a gate runs no test, as in GATE_LINT or GATE_API_FORMAT. */
const isLint = (gate: string): boolean =>
  /lint|(^|[_.-])(format|fmt|style|vet|prettier|biome|ruff|rubocop|clippy)($|[_.-])/i.test(gate) &&
  !/test|spec/i.test(gate);

export async function checkTests(run: Run, ticket: Ticket): Promise<Verdict> {
  const { repo } = run;
  const { latest, locked } = run.journal.progress(ticket).trail;
  const { base, fork, tip } = await workOf(run, ticket);
  const changed = await changes(repo, fork, tip);
  const tests = testsAmong(changed, [Object(latest.tests?.output).files, locked].flat());
  const back = (issue: string): Verdict => ({ outcome: "changes", issues: [issue] });
  if (tests.length === 0) return back("the branch has no test file; write the tests in files of their own");

  // A red means nothing where the gates are red anyway, so such a branch's tests are tried on today's base.
  const beganRed = !run.mendsBase && (await gates(run, fork));
  if (beganRed && (await gateBase(run, base))) throw new Waiting("the base is red");
  const start = beganRed ? base : fork;
  // Once there is an implementation, the tests are tried without it.
  const isTipAlone = start === fork && !latest.implement;
  const alone = isTipAlone ? tip : await scratchCommit(repo, await editTree(repo, `${start}^{tree}`, tests), [start]);
  // The author's stubs are then missing too, which a linter may mind. Where all gates are linters, the tests must be theirs.
  const proving = run.config.gates.filter(({ name }) => !isLint(name));
  const config = isTipAlone || proving.length === 0 ? run.config : { ...run.config, gates: proving };
  const red = await gates({ ...run, config }, alone, false, [ticket.id]);
  if (!red) return back("the gates pass with these tests and no implementation, so the tests prove nothing");
  if (red.gate === "setup")
    return back(`setup fails (${red.reason}), so the tests did not run:\n${excerptOf(red.log)}`);
  if (isLint(red.gate) && proving.length > 0)
    return back(`the gate ${red.gate} fails (${red.reason}), and only a test should:\n${excerptOf(red.log)}`);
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

/** The paths in `tree` of files that had these paths in one of the commits `earlier`. */
async function followMoves(repo: Repo, paths: string[], earlier: string[], tree: string): Promise<string[]> {
  const follow = async (path: string): Promise<string> => {
    if ((await fileAt(repo, tree, path)) !== undefined) return path;
    for (const commit of earlier)
      if ((await fileAt(repo, commit, path)) !== undefined)
        return (await renames(repo, commit, tree)).get(path) ?? path;
    return path;
  };
  return Promise.all(paths.map(follow));
}

/**
 * Undoes whatever writers have done to the tests since the last look. A person's own edits between passes stay.
 * `doubts` are for the tests' author: a writer's objection, or a change to them that cannot simply be undone.
 */
export async function guardTests(
  run: Run,
  ticket: Ticket,
): Promise<{ guarded?: { restored: string[]; locked: string[] }; doubts: string[] }> {
  const { repo } = run;
  const { fork: knownFork, trail } = run.journal.progress(ticket);
  const { unguarded, latest, passes, left } = trail;
  const branch = branchOf(ticket);
  const tip = await tipOf(repo, branch);
  if (!unguarded || !tip) return { doubts: [] };

  // What the base has done to those files meanwhile is not the writer's doing.
  const fork = knownFork ?? unguarded.commit;
  const expected = await mergeTree(repo, fork, await workOn(repo, unguarded.commit, fork, unguarded.fork));
  const earlier = [unguarded.commit, latest.tests?.commit ?? unguarded.commit];
  const locked = await followMoves(repo, trail.locked, earlier, expected.tree);
  const merged = locked.filter((path) => expected.conflicts.includes(path));
  const between = async (from: string, to: string): Promise<Change[]> =>
    (await changes(repo, from, to)).filter(({ path }) => locked.includes(path) && !merged.includes(path));
  const byWriters = await between(left ?? tip, expected.tree);
  // A run can be stopped between a writer and this look, and a person can commit before it goes on.
  const byHand = left && left !== tip ? (await between(left, tip)).map(({ path }) => path) : [];
  const undo = byWriters.filter(({ path }) => !byHand.includes(path));
  const byBoth = byWriters.map(({ path }) => path).filter((path) => byHand.includes(path));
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
    byBoth.length > 0 && `a writer changed ${some(byBoth)}, and then a person did; check that no test was lost`,
  ];
  return {
    guarded: { restored, locked },
    doubts: doubts.filter((doubt) => typeof doubt === "string" && doubt !== "") as string[],
  };
}
