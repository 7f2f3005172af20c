// Moving branches while the user works in the same repository.

import { existsSync, lstatSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Waiting } from "../failure.ts";
import type { Change } from "./changes.ts";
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

export type Moved = "moved" | "stale" | { refused: string };

/** Moves the base from one commit to a later one, and its checkout with it. It is "stale" if the user moved it first. */
export async function moveBase(repo: Repo, from: string, to: string, tries: number = 4): Promise<Moved> {
  const [checkout, another] = await checkoutsOf(repo, repo.base);
  if (another)
    return { refused: `${repo.base} is checked out in two folders; switch ${another.folder} to another branch` };
  if (operationOn(repo, repo.base) || (checkout && checkout.commit !== from)) return "stale";
  const ref = `refs/heads/${repo.base}`;
  // The strategy is named because pull.twohead=ours would make a merge commit, even with --ff-only.
  const { code, stderr } = checkout
    ? await repo.sh.with({ cwd: checkout.folder, env: { GIT_REFLOG_ACTION: "nightcrew: land" } }).try`
        test "$(git symbolic-ref HEAD)" = ${ref} && test "$(git rev-parse HEAD)" = ${from} &&
        git merge -q --ff-only -s ort --no-autostash --no-overwrite-ignore --no-verify-signatures --no-stat ${to}`
    : await repo.sh.try`git update-ref -m ${"nightcrew: land"} ${ref} ${to} ${from}`;
  if (code === 0) return "moved";
  if (!stderr || (await tipOf(repo, repo.base)) !== from) return "stale";
  // An editor's `git status` locks the index for a moment.
  if (tries > 1) return sleep(300).then(() => moveBase(repo, from, to, tries - 1));
  return { refused: `git will not move ${repo.base}: ${stderr.split("\n", 2).join(" ")}` };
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
