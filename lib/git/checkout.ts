// Moving branches while the user works in the same repository.

import { existsSync, lstatSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { isNearlyFull } from "../disk.ts";
import { messageOf, Waiting } from "../failure.ts";
import type { Change } from "./changes.ts";
import { moveNote, undoHalfMove } from "./halfway.ts";
import { type Repo, tipOf } from "./repo.ts";

function gitDirsOf({ gitDir }: Repo): string[] {
  const linked = join(gitDir, "worktrees");
  return [gitDir, ...(existsSync(linked) ? readdirSync(linked).map((name) => join(linked, name)) : [])];
}

/** The working folders in which a branch is checked out, with the commit that each is at. */
export async function checkoutsOf(repo: Repo, branch: string): Promise<{ folder: string; commit: string }[]> {
  // The files settle most cases with no process. With reftable, HEAD names no real branch.
  const heads = [`ref: refs/heads/${branch}`, "ref: refs/heads/.invalid"];
  const mayBe = (head: string): boolean =>
    existsSync(head) && (lstatSync(head).isSymbolicLink() || heads.includes(readFileSync(head, "utf8").trim()));
  if (!gitDirsOf(repo).some((gitDir) => mayBe(join(gitDir, "HEAD")))) return [];
  const listed = await repo.sh`git worktree list --porcelain -z`;
  return [...listed.matchAll(/worktree ([^\0]*)\0HEAD (\w+)\0branch ([^\0]*)\0/g)]
    .filter(([, folder = "", , ref]) => ref === `refs/heads/${branch}` && existsSync(folder))
    .map(([, folder = "", commit = ""]) => ({ folder, commit }));
}

/** The operation that the user has under way on a branch, in any worktree: "rebase", "merge" and so on. */
export function operationOn(repo: Repo, branch: string): string | undefined {
  const ref = `refs/heads/${branch}`;
  for (const gitDir of gitDirsOf(repo)) {
    const has = (file: string): boolean => existsSync(join(gitDir, file));
    const says = (file: string, line: string): boolean =>
      has(file) && readFileSync(join(gitDir, file), "utf8").split("\n").includes(line);
    // A rebase and a bisect detach HEAD, so the branch does not look checked out.
    if (
      ["rebase-merge/head-name", "rebase-merge/update-refs", "rebase-apply/head-name"].some((file) => says(file, ref))
    )
      return "rebase";
    if (says("BISECT_START", branch)) return "bisect";
    if (!says("HEAD", `ref: ${ref}`)) continue;
    if (has("MERGE_HEAD")) return "merge";
    if (["CHERRY_PICK_HEAD", "REVERT_HEAD", "sequencer", "rebase-apply"].some(has)) return "cherry-pick, revert or am";
  }
}

/** Whether a rebase that began from this commit is under way. */
function isRebasing(repo: Repo, commit: string): boolean {
  return gitDirsOf(repo)
    .flatMap((gitDir) => ["rebase-merge", "rebase-apply"].map((folder) => join(gitDir, folder, "orig-head")))
    .some((file) => existsSync(file) && readFileSync(file, "utf8").trim() === commit);
}

async function isInUse(repo: Repo, branch: string): Promise<boolean> {
  return Boolean(operationOn(repo, branch)) || (await checkoutsOf(repo, branch)).length > 0;
}

export async function checkNotInUse(repo: Repo, branch: string): Promise<void> {
  if (await isInUse(repo, branch))
    throw new Waiting(`you have ${branch} checked out; switch to another branch, and it goes on`);
}

/** Looks once at the checkout of the base. The result says which of the user's files a set of changes would touch. */
export async function usersFiles(repo: Repo): Promise<(changed: Change[]) => string[]> {
  const [checkout] = await checkoutsOf(repo, repo.base);
  if (!checkout) return () => [];
  const status = await repo.sh.with({
    cwd: checkout.folder,
  })`git status --porcelain -z --no-renames --untracked-files=no`;
  const edited = new Set(status.split("\0").map((line) => line.slice(3)));
  const isFile = (path: string): boolean => {
    try {
      return !lstatSync(join(checkout.folder, path)).isDirectory();
    } catch {
      return false;
    }
  };
  return (changed) => {
    // Lower case, because a rename that changes only the case finds its own old file on macOS.
    const deleted = new Set(changed.filter(({ status }) => status === "D").map(({ path }) => path.toLowerCase()));
    const inTheWay = (path: string): boolean =>
      path !== "." && ((isFile(path) && !deleted.has(path.toLowerCase())) || inTheWay(dirname(path)));
    return changed
      .filter(({ path, status }) => edited.has(path) || (status === "A" && inTheWay(path)))
      .map(({ path }) => path);
  };
}

/** Why git could not write these refs. Only a person can know that a lock is stale, so the kit removes none. */
function obstacle(gitDir: string, refs: string[]): string | undefined {
  const lock = refs.map((ref) => join(gitDir, `${ref}.lock`)).find(existsSync);
  if (lock) return `if no git command is running, remove ${lock}`;
  return isNearlyFull(gitDir) ? "the disk is full" : undefined;
}

export type Moved = "moved" | "stale" | { refused: string };

/** Moves the base from one commit to a later one, and its checkout with it. It is "stale" if the user moved it first. */
export async function moveBase(repo: Repo, from: string, to: string, tries: number = 4): Promise<Moved> {
  const [checkout, another] = await checkoutsOf(repo, repo.base);
  if (another)
    return { refused: `${repo.base} is checked out in two folders; switch ${another.folder} to another branch` };
  if (operationOn(repo, repo.base) || (checkout && checkout.commit !== from)) return "stale";
  const ref = `refs/heads/${repo.base}`;
  const halfway = await undoHalfMove(repo).catch(messageOf);
  if (halfway) return { refused: halfway };
  // Git writes the files before the ref, so whatever would stop it halfway is looked for first.
  const stderr =
    obstacle(repo.gitDir, checkout ? [ref, "HEAD"] : [ref]) ?? (await advance(repo, checkout?.folder, from, to));
  if (stderr === undefined) return "moved";
  if (!stderr || (await tipOf(repo, repo.base)) !== from) return "stale";
  // An editor's `git status` locks the index for a moment.
  if (tries > 1) return sleep(300).then(() => moveBase(repo, from, to, tries - 1));
  return { refused: `git will not move ${repo.base}: ${stderr.split("\n", 2).join(" ")}` };
}

/** Resolves to git's complaint, if the base did not move. That is empty if the user got there first. */
async function advance(repo: Repo, folder: string | undefined, from: string, to: string): Promise<string | undefined> {
  const ref = `refs/heads/${repo.base}`;
  // Whether the index has every file that differs between the two commits as $1 has it.
  const isAt = [
    "bash",
    "-c",
    `set -o pipefail; git diff-tree -r -z --name-only ${from} ${to} |
      xargs -0 git --literal-pathspecs diff-index --cached --quiet "$1" --`,
    "-",
  ];
  if (folder) {
    using note = moveNote(repo, { folder, from, to });
    // The strategy is named because pull.twohead=ours would make a merge commit, even with --ff-only.
    // Files that were written for a ref that then could not be are put back.
    const { code, stderr } = await repo.sh.with({ cwd: folder, env: { GIT_REFLOG_ACTION: "nightcrew: land" } }).try`
      test "$(git symbolic-ref HEAD)" = ${ref} && test "$(git rev-parse HEAD)" = ${from} &&
      printf %s ${note.text} >${note.path} || exit 1
      code=0
      git merge -q --ff-only -s ort --no-autostash --no-overwrite-ignore --no-verify-signatures --no-stat ${to} || {
        code=$?; test "$(git rev-parse HEAD)" = ${from} && ${isAt} ${to} && git read-tree -m -u ${to} ${from} || :; }
      test $code -gt 128 || : >${note.path}
      exit $code`;
    return code === 0 ? undefined : stderr;
  }
  const { code, stderr } = await repo.sh.try`git update-ref -m ${"nightcrew: land"} ${ref} ${to} ${from}`;
  if (code !== 0) return stderr;
  const takeBack = ["git", "update-ref", "-m", "nightcrew: take back", ref, from, to];
  // A rebase that began in that instant could not end, and giving it up would drop the landing.
  if (operationOn(repo, repo.base) && isRebasing(repo, from) && (await repo.sh.ok`${takeBack}`)) return "";
  // The user may have switched to the base in that instant, and would see the landing undone in their index.
  const [late] = await checkoutsOf(repo, repo.base);
  const isUndone =
    late && (await repo.sh.with({ cwd: late.folder }).ok`! ${isAt} ${to} && ${isAt} ${from} && ${takeBack}`);
  return isUndone ? "" : undefined;
}

const BEGUN = "nightcrew: begin from the base";

/** Puts a branch that has no work on it, and may not exist yet, at the base's commit. */
export function beginBranch(repo: Repo, branch: string, from: string | undefined, base: string): Promise<boolean> {
  return repo.sh.ok`git update-ref --create-reflog -m ${BEGUN} ${`refs/heads/${branch}`} ${base} ${from ?? ""}`;
}

/** Whether a branch is still where `beginBranch` put it. Its commit may be one that the user has since dropped. */
export async function isOnlyBegun(repo: Repo, branch: string): Promise<boolean> {
  const { stdout } = await repo.sh.try`git log -g -1 --format=%gs ${`refs/heads/${branch}`} --`;
  return stdout.trim() === BEGUN;
}

/** Moves one of the kit's branches, or deletes it, unless the user has moved it or is using it. */
export async function moveBranch(repo: Repo, branch: string, from: string, to?: string): Promise<boolean> {
  if (from === to) return true;
  if (await isInUse(repo, branch)) return false;
  const ref = `refs/heads/${branch}`;
  return to
    ? repo.sh.ok`git update-ref -m nightcrew ${ref} ${to} ${from}`
    : repo.sh.ok`git update-ref -d ${ref} ${from}`;
}

/** As `moveBranch`, but false only if the user has put the branch somewhere else. What will pass is a `Waiting`. */
export async function mustMoveBranch(repo: Repo, branch: string, from: string, to: string): Promise<boolean> {
  if (await moveBranch(repo, branch, from, to)) return true;
  const tip = await tipOf(repo, branch);
  if (tip === to) return true;
  await checkNotInUse(repo, branch);
  if (tip !== from) return false;
  throw new Waiting(
    `git will not move ${branch}; ${obstacle(repo.gitDir, [`refs/heads/${branch}`]) ?? "it is tried again"}`,
  );
}
