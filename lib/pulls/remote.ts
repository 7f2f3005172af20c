// Fetching and pushing, from the host and with the user's own credentials. Only the kit's own branches are pushed.

import pLimit from "p-limit";
import { lastLine, Outage, Waiting } from "../failure.ts";
import { asLogin } from "../git/network.ts";
import type { Repo } from "../git/repo.ts";
import { connect } from "../github/client.ts";
import type { Run } from "../run.ts";
import type { Result } from "../shell.ts";
import { branchOf } from "../trackers/ticket.ts";

const NO_SUCH_REF = 2;
const oneAtATime = pLimit(1);

/** A fetch that changes only the ref that it is given. */
export const FETCH_OPTIONS: string[] = [
  "-q",
  "--no-tags",
  "--no-prune",
  "--no-write-fetch-head",
  "--no-recurse-submodules",
  "--refmap=",
];

export async function gitHubLogin(repo: Repo): Promise<ReturnType<typeof asLogin>> {
  const { token, octokit } = await connect(repo);
  const site = new URL(octokit.request.endpoint.DEFAULTS.baseUrl).origin.replace("://api.", "://");
  return asLogin(site, token);
}

async function git(repo: Repo, command: string[], ...refs: string[]): Promise<Result> {
  const [{ remote }, { options, env }] = await Promise.all([connect(repo), gitHubLogin(repo)]);
  return repo.sh.with({ env }).try`git ${options} ${command} -- ${remote} ${refs}`;
}

/** Into a ref of the kit's own, so that none of the user's moves. */
async function fetch(repo: Repo, branch: string, ref: string): Promise<string> {
  return oneAtATime(async () => {
    const { code, stderr } = await git(repo, ["fetch", ...FETCH_OPTIONS], `+refs/heads/${branch}:${ref}`);
    if (code !== 0) throw new Outage(`cannot fetch ${branch}: ${stderr.trim().split("\n")[0]}`);
    return repo.sh`git rev-parse ${ref}`;
  });
}

export function fetchBase(repo: Repo): Promise<string> {
  return fetch(repo, repo.base, `refs/nightcrew/remote/${repo.base}`);
}

/** The name that a ticket's branch has on the remote. */
export function remoteBranchOf({ journal }: Run, ticket: { id: string }): string {
  return journal.progress(ticket).remoteBranch ?? branchOf(ticket);
}

/** The commit of a branch on the remote, if it is there. */
export async function remoteTip(repo: Repo, branch: string): Promise<string | undefined> {
  const { code, stdout, stderr } = await git(repo, ["ls-remote", "--exit-code"], `refs/heads/${branch}`);
  if (code === NO_SUCH_REF) return undefined;
  if (code !== 0) throw new Outage(`cannot reach the remote: ${stderr.trim().split("\n")[0]}`);
  const commit = stdout.split("\t")[0] ?? "";
  return (await repo.sh.ok`git cat-file -e ${commit}`) ? commit : fetch(repo, branch, "refs/nightcrew/fetched");
}

/** With no commit, it deletes the branch. It drops no commit from the branch, unless that is still at `replacing`. */
export async function push(repo: Repo, branch: string, commit: string = "", replacing?: string): Promise<void> {
  const options = ["-q", "--no-verify", "--no-follow-tags", "--recurse-submodules=no"];
  if (replacing) options.push(`--force-with-lease=refs/heads/${branch}:${replacing}`);
  const { code, stderr } = await git(repo, ["push", ...options], `${commit}:refs/heads/${branch}`);
  if (code !== 0) throw new Waiting(`cannot push ${branch}: ${/^ ! .*/m.exec(stderr)?.[0] ?? lastLine(stderr)}`);
}
