// Makes the kit's clone of a remote repository, and brings its base up to date. It pushes nothing.

import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { loadConfig } from "../config/config.ts";
import { secret } from "../config/secrets.ts";
import { Failure } from "../failure.ts";
import { moveBase } from "../git/checkout.ts";
import { mergeTree, userCommit, workOn } from "../git/merge.ts";
import { asLogin } from "../git/network.ts";
import { findRoot, isAncestor, openRepo, type Repo, tipOf } from "../git/repo.ts";
import { hostEnv, type Result, shell } from "../shell.ts";
import { say } from "../terminal.ts";
import { gitHubSite, type Remote } from "./address.ts";
import { takeSettings } from "./settings.ts";
import { isUnread, settingsFolder, unreadFolder } from "./unread.ts";

const SECONDS = 3600;
const reasonOf = ({ stderr }: Result): string => /^fatal: (.*)/m.exec(stderr)?.[1] ?? stderr.trim();

function git({ url, login }: Pick<Remote, "url" | "login">, cwd: string, ...args: string[]): Promise<Result> {
  const token = secret("GH_TOKEN") ?? secret("GITHUB_TOKEN");
  const { options, env } = login
    ? asLogin(new URL(url).origin, login.password, login.username)
    : asLogin(gitHubSite(), token);
  const quiet = {
    GIT_TERMINAL_PROMPT: "0",
    SSH_ASKPASS_REQUIRE: "never",
    GIT_ALLOW_PROTOCOL: process.env.GIT_ALLOW_PROTOCOL ?? "https:http:ssh:git:file",
  };
  const sh = shell({
    cwd,
    seconds: SECONDS,
    env: { ...hostEnv(/^(GIT_CONFIG_\w+|SSH_AUTH_SOCK)$/), ...env, ...quiet },
  });
  return sh.try`git -c core.hooksPath=/dev/null ${options} ${args}`;
}

/** It gets its name once it is whole and marked as unread. */
export async function clone(remote: Remote): Promise<void> {
  const { url, folder } = remote;
  say(`cloning ${url}`);
  mkdirSync(dirname(folder), { recursive: true, mode: 0o700 });
  const draft = mkdtempSync(`${folder}.part-`);
  try {
    const result = await git(remote, draft, "clone", "-q", "--no-checkout", "--no-recurse-submodules", "--", url, ".");
    if (result.code !== 0)
      throw new Failure(`REPO= names no folder here, and ${url} cannot be cloned: ${reasonOf(result)}`);
    mkdirSync(unreadFolder(join(draft, ".git")));
    const { sh, base } = await open(draft);
    const isOut = await sh.ok`git checkout -q -f -B ${base} ${`refs/remotes/origin/${base}`} --`;
    if (!isOut) throw noBranch(url, base);
    if (!existsSync(folder)) renameSync(draft, folder);
  } finally {
    rmSync(draft, { recursive: true, force: true });
  }
}

/** `remote` is given when there may be something new to fetch. */
export async function refresh(folder: string, remote?: Remote): Promise<void> {
  const repo = await open(folder);
  const url = repo.settings.get("remote.origin.url") ?? "";
  const fetched = remote && (await git(remote, folder, "fetch", "-q", "--no-recurse-submodules", "--", "origin"));
  if (fetched?.code) say(`cannot update the clone, so it is used as it is: ${reasonOf(fetched)}`);

  const theirs = (await repo.objects.find(`refs/remotes/origin/${repo.base}^{commit}`))?.id;
  const ours = await tipOf(repo, repo.base);
  if (!ours && !theirs) throw noBranch(url, repo.base);
  if (!ours) await repo.sh`git branch -q --track -- ${repo.base} ${`refs/remotes/origin/${repo.base}`}`;
  const problem = ours && theirs && (await catchUp(repo, ours, theirs));
  if (problem) say(`${repo.base} stays behind ${url}: ${problem}`);
  say(`the clone is in ${folder}`);
  if (isUnread(repo)) await takeSettings(repo, repo.baseRef);
}

async function open(folder: string): Promise<Repo> {
  const place = await findRoot(folder);
  const repo = await openRepo(place, loadConfig(settingsFolder(place), process.env).AGENT_BASE);
  // Git LFS would fetch from a host that the repository names.
  return { ...repo, sh: repo.sh.with({ env: { GIT_LFS_SKIP_SMUDGE: "1" } }) };
}

function noBranch(url: string, base: string): Failure {
  return new Failure(`${url} has no branch ${base}; name one with AGENT_BASE=`);
}

/** What has landed in the clone stays. As after any pull, the base is gated before an agent is paid. */
async function catchUp(repo: Repo, ours: string, theirs: string): Promise<string | undefined> {
  if (await isAncestor(repo, theirs, ours)) return undefined;
  let to = theirs;
  if (!(await isAncestor(repo, ours, theirs))) {
    const { tree, conflicts } = await mergeTree(repo, ours, await workOn(repo, theirs, ours));
    if (conflicts.length > 0) return `they conflict; merge origin/${repo.base} by hand`;
    to = await userCommit(repo, tree, [ours, theirs], `Merge origin/${repo.base}`);
  }
  const moved = await moveBase(repo, ours, to);
  if (moved !== "moved") return moved === "stale" ? "it is in use" : moved.refused;
}
