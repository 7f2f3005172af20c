// A control is often a link, such as CLAUDE.md or .git/hooks/pre-commit, and then its text is in another file.

import { existsSync, readdirSync, realpathSync } from "node:fs";
import { dirname, join } from "node:path";
import { baseCommit, fileAt, type Repo } from "../git/repo.ts";

/** Where the user's hooks lead, and the links on the base that `isControl` picks. */
export async function linkTargets(repo: Repo, isControl: (path: string) => boolean): Promise<string[]> {
  const folder = join(repo.gitDir, "hooks");
  const hooks = existsSync(folder) ? [folder, ...readdirSync(folder).map((name) => join(folder, name))] : [];
  const targets = hooks.filter(existsSync).map((path) => realpathSync(path));

  const base = await baseCommit(repo);
  const listed = await repo.sh`git ls-tree -r -z ${base}`;
  for (const [, path = ""] of listed.matchAll(/(?<=^|\0)120000 [^\t]*\t([^\0]*)/g)) {
    if (isControl(path)) targets.push(join(dirname(path), (await fileAt(repo, base, path)) ?? ""));
  }
  return targets;
}
