// The user's repository, and git on the host: no hooks, no prompts, and nothing that a branch could choose.

import { existsSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { Failure, lastLine } from "../failure.ts";
import { type Env, hostEnv, type Shell, shell } from "../shell.ts";
import { Objects } from "./objects.ts";

export interface Repo {
  /** The user's working folder. */
  root: string;
  /** The git folder that all worktrees share. */
  gitDir: string;
  /** The kit's journal, logs and locks. */
  state: string;
  base: string;
  /** Where the base is: its branch or, for pull requests, the kit's copy of the remote one. */
  baseRef: string;
  /** Brings that copy up to date. */
  fetchBase?(): Promise<string>;
  /** The user's git settings, with lower-case section and key names. */
  settings: Map<string, string>;
  sh: Shell;
  objects: Objects;
}

const GIT_VARIABLES =
  /^(GIT_(CONFIG_\w+|(AUTHOR|COMMITTER)_(NAME|EMAIL)|EXEC_PATH|CEILING_DIRECTORIES)|EMAIL|GNUPGHOME|SSH_AUTH_SOCK|SUDO_UID|DEVELOPER_DIR)$/;

type Place = Pick<Repo, "root" | "gitDir" | "state">;

export async function findRoot(folder: string): Promise<Place> {
  if (!existsSync(folder)) throw new Failure(`${folder} does not exist; REPO= takes the path of a git repository`);
  const sh = shell({ cwd: folder, env: hostEnv(GIT_VARIABLES) });
  const paths = await sh.try`git version && git rev-parse --path-format=absolute --show-toplevel --git-common-dir`;
  const [version = "", root, gitDir] = paths.stdout.split("\n");
  const [found, major, minor] = /(\d+)\.(\d+)\S*/.exec(version) ?? [];
  if (!found) throw new Failure("git is not installed; install git 2.38 or later");
  if (Number(major) * 1000 + Number(minor) < 2038)
    throw new Failure(`git ${found} is too old; install git 2.38 or later`);
  if (paths.code !== 0 || !root || !gitDir) {
    throw new Failure(
      `${folder} is not a git working folder (${lastLine(paths.stderr)}); run make there, or pass REPO=<path>`,
    );
  }
  return { root: realpathSync(root), gitDir: realpathSync(gitDir), state: join(realpathSync(gitDir), "nightcrew") };
}

export async function openRepo(place: Place, namedBase: string): Promise<Repo> {
  const user = shell({ cwd: place.root, env: hostEnv(GIT_VARIABLES) });
  const [listed, refs] = await Promise.all([
    user`git config --list -z`,
    namedBase || user`git for-each-ref ${"--format=%(refname) %(symref)"} refs/heads refs/remotes/origin/HEAD`,
  ]);
  const settings = new Map(
    listed.split("\0").map((entry): [string, string] => {
      const [key = "", ...value] = entry.split("\n");
      return [key, value.length > 0 ? value.join("\n") : "true"];
    }),
  );
  const base = namedBase || (await defaultBranch(user, refs, settings.get("init.defaultbranch")));
  const sh = user.with({ env: safeGitEnv(settings, base) });
  return { ...place, base, baseRef: `refs/heads/${base}`, settings, sh, objects: new Objects(place.root, sh.env) };
}

/** The remote's default branch, else the usual names, else the branch that is checked out. */
async function defaultBranch(sh: Shell, refs: string, configured: string = ""): Promise<string> {
  const remote = /^refs\/remotes\/origin\/HEAD refs\/remotes\/origin\/(.+)/m.exec(refs)?.[1] ?? "";
  const branches: string[] = refs.match(/(?<=^refs\/heads\/)(?!agent\/)[^ ]+/gm) ?? [];
  const chosen =
    [remote, "main", "master", configured, "trunk", "develop"].find((branch) => branches.includes(branch)) ??
    (branches.length <= 1 && (branches[0] ?? (await sh`git branch --show-current`)));
  if (!chosen) throw new Failure("cannot tell which branch is the default; set AGENT_BASE=<branch> in agent.config");
  return chosen;
}

function safeGitEnv(settings: Map<string, string>, base: string): Env {
  const overrides: [string, string][] = [
    ["core.hooksPath", "/dev/null"],
    ["core.fsmonitor", "false"],
    ["gc.auto", "0"],
    ["maintenance.auto", "false"],
    ["submodule.recurse", "false"],
    ["log.showSignature", "false"],
    ["trailer.separators", ":"],
    ["color.ui", "never"],
    ["i18n.commitEncoding", "UTF-8"],
    ["i18n.logOutputEncoding", "UTF-8"],
    [`branch.${base}.mergeOptions`, ""],
  ];
  for (const [key, value] of settings) {
    if (/^hook\..+\.command$/.test(key)) overrides.push([key.replace(/command$/, "enabled"), "false"]);
    // A merge driver is often a tracked script, and would be fed a branch's files.
    if (/^merge\..+\.driver$/.test(key) && value !== "true") overrides.push([key, "git merge-file %A %O %B"]);
  }
  const first = Number(process.env.GIT_CONFIG_COUNT ?? 0);
  return {
    ...Object.fromEntries(
      overrides.flatMap(([key, value], i) => [
        [`GIT_CONFIG_KEY_${first + i}`, key],
        [`GIT_CONFIG_VALUE_${first + i}`, value],
      ]),
    ),
    GIT_CONFIG_COUNT: String(first + overrides.length),
    GIT_TERMINAL_PROMPT: "0",
    GIT_OPTIONAL_LOCKS: "0",
    GIT_LITERAL_PATHSPECS: "1",
    GIT_NO_REPLACE_OBJECTS: "1",
    SSH_ASKPASS_REQUIRE: "never",
  };
}

export function tipOf(repo: Repo, branch: string): Promise<string | undefined> {
  return commitAt(repo, `refs/heads/${branch}`);
}

async function commitAt(repo: Repo, ref: string): Promise<string | undefined> {
  return (await repo.objects.find(`${ref}^{commit}`))?.id;
}

/** For pull requests, this is the base as it was last fetched. */
export async function baseCommit(repo: Repo): Promise<string> {
  const commit = (await commitAt(repo, repo.baseRef)) ?? (await repo.fetchBase?.());
  if (commit) return commit;
  if (!(await repo.sh`git for-each-ref --count=1 refs/heads`))
    throw new Failure("the repository has no commits yet; commit something first");
  throw new Failure(`the base branch ${repo.base} does not exist; set AGENT_BASE to a local branch`);
}

export async function treeOf(repo: Repo, commit: string): Promise<string> {
  const tree = await repo.objects.find(`${commit}^{tree}`);
  if (!tree) throw new Failure(`git cannot find ${commit}`);
  return tree.id;
}

/** Whether it is a few first parents back. That is the usual answer, and it takes no process. */
async function isJustBehind(repo: Repo, older: string, newer: string): Promise<boolean> {
  for (let at: string | undefined = newer, steps = 0; at && steps <= 8; steps++) {
    if (at === older) return true;
    at = (await repo.objects.find(`${at}^`))?.id;
  }
  return false;
}

export async function isAncestor(repo: Repo, older: string, newer: string): Promise<boolean> {
  return (await isJustBehind(repo, older, newer)) || repo.sh.ok`git merge-base --is-ancestor ${older} ${newer}`;
}

export async function mergeBase(repo: Repo, a: string, b: string): Promise<string | undefined> {
  if (await isJustBehind(repo, a, b)) return a;
  return (await repo.sh.try`git merge-base ${a} ${b}`).stdout.trim() || undefined;
}

/** A file's text in a commit or tree, if it is there. */
export async function fileAt(repo: Repo, commit: string, path: string): Promise<string | undefined> {
  const object = await repo.objects.find(`${commit}:${path}`, "contents");
  return object?.type === "blob" ? object.bytes.toString() : undefined;
}

export function short(commit: string): string {
  return commit.slice(0, 8);
}
