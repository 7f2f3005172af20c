// Brings the base up to its remote by fast-forward, in the way that a landing moves it, so nothing of the user's is lost.

import { Failure } from "../../lib/failure.ts";
import { moveBase } from "../../lib/git/checkout.ts";
import { fetchRef } from "../../lib/git/fetch.ts";
import { isAncestor, type Repo, short, tipOf } from "../../lib/git/repo.ts";
import { count } from "../../lib/terminal.ts";

const FETCHED = "refs/nightcrew/pulled";

export async function pullBase(repo: Repo, dryRun: boolean): Promise<string> {
  const { base, settings } = repo;
  const remote = settings.get(`branch.${base}.remote`) ?? "origin";
  const ref = settings.get(`branch.${base}.merge`) ?? `refs/heads/${base}`;
  if (!settings.has(`remote.${remote}.url`))
    throw new Failure(`${base} has no remote to pull from; git remote add one`);

  const problem = await fetchRef(repo, remote, `+${ref}:${FETCHED}`);
  if (problem) throw new Failure(`cannot fetch ${base}: ${problem}`);

  const [from = "", to] = await Promise.all([tipOf(repo, base), repo.sh`git rev-parse ${FETCHED}`]);
  if (await isAncestor(repo, to, from)) return `${base} already has all of ${remote}'s commits.`;
  if (!(await isAncestor(repo, from, to)))
    throw new Failure(`${base} and ${remote} each have commits that the other lacks; run git pull --rebase=merges`);
  const commits = count(Number(await repo.sh`git rev-list --count ${`${from}..${to}`}`), "commit");
  if (dryRun) return `Dry run: this would bring ${commits} into ${base}. Nothing has changed.`;
  const moved = await moveBase(repo, from, to);
  if (moved === "moved") return `${base} has ${commits} more, and is at ${short(to)}.`;
  throw new Failure(moved === "stale" ? `you are changing ${base}; finish that, and pull again` : moved.refused);
}
