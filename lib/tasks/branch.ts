// Finds the branch that a task continues. None of the user's refs moves.

import { randomUUID } from "node:crypto";
import { Failure } from "../failure.ts";
import { fetchRef } from "../git/fetch.ts";
import { baseCommit, mergeBase, type Repo, tipOf } from "../git/repo.ts";
import type { Task } from "../trackers/ticket.ts";

export async function checkBranchName(repo: Repo, name: string): Promise<void> {
  const isName = !/^(-|refs\/|HEAD$|@$)/.test(name) && (await repo.sh.ok`git check-ref-format ${`refs/heads/${name}`}`);
  if (!isName) throw new Failure(`"${name}" is not a branch's name; give one such as BRANCH=fix/login`);
}

/** A local branch wins. `origin/name` asks for the remote's. */
export async function findBranch(repo: Repo, typed: string): Promise<NonNullable<Task["from"]>> {
  await checkBranchName(repo, typed);
  const local = await tipOf(repo, typed);
  const found = local ? { branch: typed, commit: local } : await fetchBranch(repo, typed);
  if (!(await mergeBase(repo, await baseCommit(repo), found.commit)))
    throw new Failure(`${typed} shares no history with ${repo.base}; set AGENT_BASE to the branch that it is for`);
  return found;
}

async function fetchBranch(repo: Repo, typed: string): Promise<NonNullable<Task["from"]>> {
  const remotes = (await repo.sh`git remote`).split("\n").filter(Boolean);
  const prefix = remotes.find((name) => typed.startsWith(`${name}/`));
  const remote = prefix ?? (remotes.includes("origin") ? "origin" : remotes[0]);
  if (!remote) throw new Failure(`there is no branch ${typed}; git branch lists them`);
  const branch = prefix ? typed.slice(prefix.length + 1) : typed;

  const ref = `refs/nightcrew/fetching/${randomUUID()}`;
  const problem = await fetchRef(repo, remote, `refs/heads/${branch}:${ref}`);
  if (problem) throw new Failure(`there is no branch ${typed} here, and ${remote} gave none (${problem})`);
  return { branch, commit: await repo.sh`git rev-parse ${ref} && git update-ref -d ${ref}` };
}
