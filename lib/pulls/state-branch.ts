// What a run on a throwaway machine leaves for the next, on a branch of the remote: the journal, the tickets' branches
// as bundles, and the failures that repairs have yet to read. As bundles, unreviewed commits start no CI.

import { existsSync, mkdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { Failure, lastLine, messageOf } from "../failure.ts";
import { agentBranches } from "../git/branches.ts";
import { editTree, scratchFolder, userCommit } from "../git/merge.ts";
import { baseCommit, fileAt, type Repo, short, treeOf } from "../git/repo.ts";
import type { Run } from "../run.ts";
import { say } from "../terminal.ts";
import { FETCH_OPTIONS, push, remoteTip } from "./remote.ts";
import { journalToKeep, journalToTake } from "./state-journal.ts";

const STATE_BRANCH = "nightcrew-state";
/** The commit of that branch which this clone last took or made. */
const SEEN = "refs/nightcrew/state";
const JOURNAL = "journal.jsonl";
/** GitHub refuses a file over 100 MB, and with it the whole push. */
const MAX_BUNDLE_BYTES = 50 * 1024 ** 2;

const seenIn = async (repo: Repo): Promise<string | undefined> => (await repo.objects.find(SEEN))?.id;

/** Each file's blob, by path. */
async function filesIn(repo: Repo, commit: string | undefined): Promise<Map<string, string>> {
  const listed = commit ? await repo.sh`git ls-tree -r ${commit}` : "";
  return new Map([...listed.matchAll(/^\d+ blob (\w+)\t(.+)$/gm)].map(([, blob = "", path = ""]) => [path, blob]));
}

/** It has to come before the journal is first read. */
export async function restoreState(run: Run): Promise<void> {
  const { repo, journal } = run;
  const [seen, saved] = await Promise.all([seenIn(repo), remoteTip(repo, STATE_BRANCH)]);
  const mark = join(repo.state, "throwaway");
  if (!existsSync(mark) && (journal.size > 0 || (await agentBranches(repo)).size > 0))
    throw new Failure("this clone has a journal or agent branches of its own; use a fresh clone, or make agent-run");
  mkdirSync(join(repo.state, "logs"), { recursive: true });
  writeFileSync(mark, "make agent-ci may replace this clone's journal and agent branches.\n");
  if (!saved || saved === seen) return;

  const text = await fileAt(repo, saved, JOURNAL);
  if (text === undefined) throw new Failure(`the remote's ${STATE_BRANCH} is not the kit's; rename or delete it`);
  rmSync(`${journal.path}.snapshot`, { force: true });
  writeFileSync(journal.path, journalToTake(run, text));
  for (const branch of (await agentBranches(repo)).keys()) await repo.sh`git update-ref -d ${`refs/heads/${branch}`}`;
  using scratch = scratchFolder(repo);
  for (const [path, blob] of await filesIn(repo, saved)) {
    if (/^logs\/[\w.-]+\.excerpt$/.test(path)) await repo.sh`git cat-file blob ${blob} >${join(repo.state, path)}`;
    if (!path.endsWith(".bundle")) continue;
    const file = join(scratch.path, "bundle");
    const { code, stderr } = await repo.sh.try`git cat-file blob ${blob} >${file} &&
      git fetch ${FETCH_OPTIONS} ${file} ${"+refs/heads/agent/*:refs/heads/agent/*"}`;
    if (code !== 0) say(`${path} cannot be restored, as when ${repo.base} was rewritten (${lastLine(stderr)})`);
  }
  await repo.sh`git update-ref ${SEEN} ${saved}`;
}

/** One call at a time. Unless `isProof` is set, it pushes only what has changed. */
export async function saveState(run: Run, isProof: boolean = false): Promise<void> {
  const { repo } = run;
  const seen = await seenIn(repo);
  const tree = await stateTree(run, await filesIn(repo, seen));
  const isSame = seen ? tree === (await treeOf(repo, seen)) : !journalToKeep(run);
  if (isSame && !isProof) return;
  // With no parent, or every clone would fetch each bundle and journal that there has ever been.
  const commit = await userCommit(repo, tree, [], "Keep Nightcrew's state [skip ci]");
  try {
    await push(repo, STATE_BRANCH, commit, seen);
  } catch (error) {
    // The push may have gone through with its reply lost.
    if ((await remoteTip(repo, STATE_BRANCH).catch(() => "")) !== commit)
      throw new Failure(`${messageOf(error)}; the token must be able to push it, and only one run may be under way`);
  }
  await repo.sh`git update-ref ${SEEN} ${commit}`;
}

async function stateTree(run: Run, before: Map<string, string>): Promise<string> {
  const { repo, journal } = run;
  using scratch = scratchFolder(repo);
  const files = new Map<string, string>();
  const add = async (path: string, file: string): Promise<void> =>
    void files.set(path, await repo.sh`git hash-object -w --no-filters -- ${file}`);

  // The journal is read first, so that the branches have every commit that it names.
  writeFileSync(join(scratch.path, JOURNAL), journalToKeep(run));
  await add(JOURNAL, join(scratch.path, JOURNAL));
  for (const { red } of [...journal.read().tickets.values()]) {
    const excerpt = `${red?.log}.excerpt`;
    if (red && existsSync(excerpt)) await add(`logs/${basename(excerpt)}`, excerpt);
  }

  const base = await baseCommit(repo);
  const [tips, empty] = [await agentBranches(repo), await agentBranches(repo, base)];
  for (const [branch, tip] of [...tips].filter(([name]) => !empty.has(name))) {
    const path = `${branch}.${short(tip)}.bundle`;
    const [file, known] = [join(scratch.path, "bundle"), before.get(path)];
    if (known) files.set(path, known);
    // A branch that has landed in the meantime is gone, or has nothing to bundle.
    else if (await repo.sh.ok`git bundle create -q ${file} ${`refs/heads/${branch}`} ${`^${base}`}`) {
      if (statSync(file).size <= MAX_BUNDLE_BYTES) await add(path, file);
      else say(`${branch} is over 50 MB, and is not kept for the next run`);
    }
  }
  const edits = [...files].map(([path, object]) => ({ path, object, mode: "100644" }));
  return editTree(repo, await repo.sh`git hash-object -w -t tree /dev/null`, edits);
}
