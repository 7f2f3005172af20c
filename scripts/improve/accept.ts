// Accepts an edit to a prompt. The lander holds any branch that touches the kit, so no branch is involved: the host makes
// one commit of one checked file on the base, and the lander gates it and moves the base.

import { join, relative } from "node:path";
import writeFileAtomic from "write-file-atomic";
import { Failure } from "../../lib/failure.ts";
import { changes } from "../../lib/git/changes.ts";
import { moveBase, usersFiles } from "../../lib/git/checkout.ts";
import { editTree, userCommit } from "../../lib/git/merge.ts";
import { baseCommit, fileAt, short } from "../../lib/git/repo.ts";
import { closingNothing } from "../../lib/landing/closing-words.ts";
import { Lander, type Merged, type Outcome } from "../../lib/landing/lander.ts";
import { localPorts } from "../../lib/landing/local.ts";
import { checkGates } from "../../lib/preflight.ts";
import type { Run } from "../../lib/run.ts";
import { oneLine } from "../../lib/terminal.ts";
import { normalized, readTextFile } from "../../lib/text-file.ts";
import { gateBase, gates } from "../steps/gates.ts";
import { editablePrompts, problemWith } from "./limits.ts";
import { type Edit, type Proposal, saveProposal } from "./proposals.ts";

/** Says what it did. A proposal that cannot be accepted stays open, and the error says why. */
export async function accept(run: Run, kit: string, proposal: Proposal, inPlace: boolean = false): Promise<string> {
  const { number, edit } = proposal;
  try {
    if (!edit) throw new Failure("it is a suggestion, which only you can carry out", 2);
    const now = editablePrompts(kit).get(edit.file);
    // A crash can come between the edit and the record of it.
    const done = now === edit.after ? `${edit.file} has it already` : await apply(run, kit, proposal, edit, inPlace);
    saveProposal(run.repo, { ...proposal, status: "accepted", note: undefined });
    return `accepted proposal ${number}: ${done}`;
  } catch (error) {
    if (!(error instanceof Failure) || run.signal.aborted) throw error;
    if (edit) saveProposal(run.repo, { ...proposal, note: error.message });
    throw new Failure(`proposal ${number} is not accepted: ${error.message}`, error.exitCode);
  }
}

async function apply(run: Run, kit: string, proposal: Proposal, edit: Edit, inPlace: boolean): Promise<string> {
  const [file, { number }] = [join(kit, edit.file), proposal];
  const isCurrent = (): boolean => editablePrompts(kit).get(edit.file) === edit.before;
  const problem = isCurrent() ? problemWith(edit.before, edit.after) : `${edit.file} has changed since it was made`;
  if (problem) throw new Failure(`${problem}; drop it with make agent-improve DROP=${number}`, 2);
  if (inPlace) {
    writeFileAtomic.sync(file, savedLike(readTextFile(file), edit.after));
    return `edited ${file}; no gate ran, and nothing was committed`;
  }

  const path = relative(run.repo.root, file);
  if (run.config.AGENT_LAND === "pr") throw cannotLand(`${run.repo.base} only moves by pull request`, number);
  if (path.startsWith("../")) throw cannotLand(`${kit} is outside this repository, and others may share it`, number);
  await checkGates(run);
  const outcome = await land(run, path, (onto) => commitOn(run, onto, path, proposal, edit));
  if (outcome.kind === "red") throw new Failure(`${outcome.red.gate} is red with it; see ${outcome.red.log}`);
  if (outcome.kind !== "landed")
    throw new Failure(outcome.kind === "waiting" ? outcome.reason : "the gates keep going red and then green on it", 2);
  const commit = short(outcome.commit);
  const later = isCurrent() ? ", and takes effect once your checkout has that" : "";
  return `it landed on ${run.repo.base} as ${commit}${later}; undo it with git revert ${commit}`;
}

function cannotLand(why: string, number: number): Failure {
  return new Failure(`${why}; to edit the file with no commit, run make agent-improve ACCEPT=${number} IN_PLACE=1`, 2);
}

function land(run: Run, path: string, merge: (onto: string) => Promise<Merged>): Promise<Outcome> {
  const { repo } = run;
  const local = localPorts(run, gates, gateBase);
  return new Lander<string>({
    ...local,
    begin: async () => ({ base: (await local.begin()).base, merge: (_, onto) => merge(onto) }),
    isExcused: async (_, base) => Boolean(await gateBase(run, base)),
    async move(base, tip, jobs) {
      if (jobs.length === 0) return (await baseCommit(repo)) === base ? "moved" : "stale";
      const inTheWay = (await usersFiles(repo))(await changes(repo, base, tip));
      run.signal.throwIfAborted();
      if (inTheWay.length > 0) return { refused: `it would overwrite your uncommitted ${path}` };
      return moveBase(repo, base, tip);
    },
  }).land(path);
}

async function commitOn({ repo }: Run, onto: string, path: string, proposal: Proposal, edit: Edit): Promise<Merged> {
  const { number, title, evidence } = proposal;
  const [, mode] = /^(100\d+) /.exec(await repo.sh`git ls-tree ${onto} -- ${path}`) ?? [];
  const committed = await fileAt(repo, onto, path);
  if (!mode || committed === undefined) throw cannotLand(`${path} is not committed on ${repo.base}`, number);
  if (normalized(committed) !== edit.before)
    throw cannotLand(`your ${path} differs from the one that is committed on ${repo.base}`, number);

  const object = await repo.sh.with({ input: savedLike(committed, edit.after) })`git hash-object -w --stdin`;
  const tree = await editTree(repo, `${onto}^{tree}`, [{ path, mode, object }]);
  // Each of the agent's texts is one line that begins with our words, so it cannot pass for a trailer.
  const words = `Edit ${edit.file}: ${oneLine(title, 100)}\n\nThe improver's evidence: ${oneLine(evidence, 2000)}`;
  const commit = await userCommit(repo, tree, [onto], `${closingNothing(words)}\n\nAgent-Proposal: ${number}\n`);
  return { kind: "merged", commit, holds: [] };
}

/** With the BOM and the line ends that the file has. */
function savedLike(file: string, text: string): string {
  return (file.startsWith("\uFEFF") ? "\uFEFF" : "") + (file.includes("\r\n") ? text.replaceAll("\n", "\r\n") : text);
}
