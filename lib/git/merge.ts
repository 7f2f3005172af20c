// Merges and commits made from objects alone. Nothing here touches a working folder or its index.

import { randomUUID } from "node:crypto";
import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { Failure, Fatal, lastLine } from "../failure.ts";
import { SELF } from "../lock.ts";
import type { Env } from "../shell.ts";
import type { Change } from "./changes.ts";
import { isAncestor, mergeBase, type Repo } from "./repo.ts";

export const KIT_IDENTITY: Env = {
  GIT_AUTHOR_NAME: "Nightcrew",
  GIT_AUTHOR_EMAIL: "nightcrew@localhost",
  GIT_COMMITTER_NAME: "Nightcrew",
  GIT_COMMITTER_EMAIL: "nightcrew@localhost",
};

/** A ticket's work: everything between `fork` and `tip`. */
export interface Work {
  tip: string;
  fork: string;
  /** The user has since dropped or rebased `fork`. A plain merge would bring their old commits back. */
  stranded: boolean;
}

/** `knownFork` is the journal's. It stands unless the branch has since been rebased or merged by hand. */
export async function workOn(repo: Repo, tip: string, base: string, knownFork?: string): Promise<Work> {
  const common = await mergeBase(repo, base, tip);
  if (knownFork && knownFork !== common && (await isAncestor(repo, knownFork, tip))) {
    if (!(await isAncestor(repo, knownFork, base))) return { tip, fork: knownFork, stranded: true };
    if (common === tip) return { tip, fork: knownFork, stranded: false };
  }
  if (!common) throw new Failure(`the branch shares no history with ${repo.base}`);
  return { tip, fork: common, stranded: false };
}

/** The tree of `onto` with the work merged in. It has conflict markers wherever `conflicts` says so. */
export async function mergeTree(repo: Repo, onto: string, work: Work): Promise<{ tree: string; conflicts: string[] }> {
  // merge-tree has no --merge-base before git 2.40, so a throwaway commit supplies one.
  const ours = work.stranded ? await scratchCommit(repo, `${onto}^{tree}`, [work.fork]) : onto;
  const { code, stdout, stderr } = await repo.sh
    .try`git merge-tree --write-tree -z --name-only --no-messages ${ours} ${work.tip}`;
  const [tree, ...conflicts] = stdout.split("\0").filter(Boolean);
  if (code > 1 || !tree) throw new Failure(`git merge-tree failed: ${lastLine(stderr)}`);
  // Some conflicts, such as a folder renamed two ways, list no file.
  return { tree, conflicts: code === 1 && conflicts.length === 0 ? ["(a renamed folder)"] : conflicts };
}

export async function editTree(repo: Repo, tree: string, edits: Omit<Change, "status">[]): Promise<string> {
  if (edits.length === 0) return tree;
  using folder = scratchFolder(repo);
  const input = edits.map(({ mode, object, path }) => `${mode} ${object}\t${path}\0`).join("");
  const sh = repo.sh.with({ input, env: { GIT_INDEX_FILE: join(folder.path, "index") } });
  return await sh`git read-tree --no-sparse-checkout ${tree} && git update-index -z --index-info && git write-tree`;
}

/** A commit that only gates will see. */
export function scratchCommit(repo: Repo, tree: string, parents: string[]): Promise<string> {
  return repo.sh.with({
    env: KIT_IDENTITY,
  })`git commit-tree --no-gpg-sign -m Merge ${parents.flatMap((parent) => ["-p", parent])} ${tree}`;
}

/** A commit for the base, with the user's identity (the kit's where git knows none) and their signature. */
export async function userCommit(repo: Repo, tree: string, parents: string[], message: string): Promise<string> {
  const known = (what: string): boolean =>
    Boolean(
      repo.settings.get(`user.${what}`) ??
        repo.settings.get(`committer.${what}`) ??
        repo.sh.env[`GIT_COMMITTER_${what.toUpperCase()}`],
    );
  const identity = known("name") && (known("email") || repo.sh.env.EMAIL) ? {} : KIT_IDENTITY;
  const sign = signs(repo) ? ["-S"] : [];
  const sh = repo.sh.with({ input: message, env: identity, seconds: 15 });
  const { code, stdout, stderr } =
    await sh.try`git commit-tree ${sign} ${parents.flatMap((parent) => ["-p", parent])} ${tree}`;
  if (code === 0) return stdout.trim();
  if (!signs(repo)) throw new Failure(`git commit-tree failed: ${lastLine(stderr)}`);
  throw new Fatal(
    `git cannot sign a commit without asking (${lastLine(stderr)}); unlock the key in its agent, or run: git config commit.gpgSign false`,
  );
}

export function signs(repo: Repo): boolean {
  return /^(true|yes|on|1)$/i.test(repo.settings.get("commit.gpgsign") ?? "");
}

/** A folder in the kit's state. Its name starts with its owner, so that one left by a crash can be swept. */
export function scratchFolder(repo: Repo): Disposable & { path: string } {
  const path = join(repo.state, "tmp", `${SELF}@${randomUUID()}`);
  mkdirSync(path, { recursive: true });
  return { path, [Symbol.dispose]: () => rmSync(path, { recursive: true, force: true }) };
}
