// The progress log in a landing's tree. Only the host writes it, so branches never conflict on it.

import { existsSync } from "node:fs";
import { join } from "node:path";
import { Fatal } from "../failure.ts";
import type { Change } from "../git/changes.ts";
import { checkoutsOf } from "../git/checkout.ts";
import { editTree } from "../git/merge.ts";
import { baseCommit, fileAt, type Repo } from "../git/repo.ts";
import { folded } from "../globs.ts";
import { controlsOf } from "../landing/controls.ts";
import { isManifest } from "../landing/manifests.ts";
import { perRun, type Run } from "../run.ts";
import { logFile } from "./entries.ts";
import { addition, hasEntry } from "./markdown.ts";

/** The log's path, or nothing when it is off. Agents' words go into it unheld, so it must be an ordinary file. */
export const checkedLog: (run: Run) => Promise<string> = perRun(async (run) => {
  if (!run.config.AGENT_PROGRESS_LOG) return "";
  const problem = await problemWith(run, logFile(run));
  if (!problem) return logFile(run);
  throw new Fatal(
    `AGENT_PROGRESS_LOG names ${run.config.AGENT_PROGRESS_LOG}, which ${problem}; use a path such as logs/progress.md`,
  );
});

async function problemWith(run: Run, path: string): Promise<string | undefined> {
  if (/^(~|\.\.(\/|$))|(^|\/)\.git(\/|$)/.test(folded(path))) return "is not among the repository's files";
  const isFolder = !path || run.config.AGENT_PROGRESS_LOG.endsWith("/");
  if (isFolder || !(await placeIn(run.repo, await baseCommit(run.repo), path)))
    return "is a folder, or is or lies behind a link or a submodule";
  const { kindOf, isCheckSetting, programs } = await controlsOf(run);
  if (kindOf(path) || isCheckSetting(path) || isManifest(path) || programs.has(folded(path)))
    return "is a protected file";
}

/** The file's mode and object, or no object if it could be added. Nothing, if something else is in its place. */
async function placeIn(repo: Repo, tree: string, path: string): Promise<{ mode: string; object?: string } | undefined> {
  const steps = path.split("/");
  for (const i of steps.keys()) {
    const [mode, , object] = (await repo.sh`git ls-tree ${tree} -- ${steps.slice(0, i + 1).join("/")}`).split(/\s/);
    if (!mode) return { mode: "100644" };
    if (i === steps.length - 1 && mode.startsWith("100")) return { mode, object };
    if (mode !== "040000") return undefined;
  }
}

/** A merged tree, less whatever the branch did to the log. */
export async function withLogOf(repo: Repo, onto: string, tree: string, path: string): Promise<string> {
  const [ours, theirs] = await Promise.all([placeIn(repo, onto, path), placeIn(repo, tree, path)]);
  if (!ours || !theirs || (ours.object === theirs.object && ours.mode === theirs.mode)) return tree;
  const removed = { mode: "0", object: "0".repeat(tree.length) };
  return editTree(repo, tree, [{ path, ...(ours.object ? { mode: ours.mode, object: ours.object } : removed) }]);
}

/** The edit that adds those of the entries that the log lacks. */
export async function logEdit(repo: Repo, tree: string, path: string, entries: string[]): Promise<Change[]> {
  const place = await placeIn(repo, tree, path);
  const log = (await fileAt(repo, tree, path)) ?? "";
  const fresh = entries.filter((entry) => !hasEntry(log, entry));
  if (!place || fresh.length === 0) return [];
  // The old bytes never become text, so they stay as they are in any encoding.
  const sh = repo.sh.with({ input: addition(log, fresh) });
  const object = await (place.object
    ? sh`{ git cat-file blob ${place.object} && cat; } | git hash-object -w --stdin`
    : sh`git hash-object -w --stdin`);
  return [{ path, status: place.object ? "M" : "A", mode: place.mode, object }];
}

/** Whether the base's checkout has something at the path that `git status` does not watch, such as a folder. */
export async function isUnwatched(repo: Repo, path: string): Promise<boolean> {
  const [checkout] = await checkoutsOf(repo, repo.base);
  if (!checkout || !existsSync(join(checkout.folder, path))) return false;
  return (await repo.sh.with({ cwd: checkout.folder })`git ls-files -v -z -- ${path}`) !== `H ${path}\0`;
}
