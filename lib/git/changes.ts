// What differs between two trees. Paths are read with -z, so that any file name comes through whole.

import { memo } from "../memo.ts";
import type { Repo } from "./repo.ts";

export interface Change {
  path: string;
  /** Added, deleted, modified, or changed in type. */
  status: "A" | "D" | "M" | "T";
  /** The new mode and object. All zeros for a deleted file. */
  mode: string;
  object: string;
}

const compared = memo<Promise<Change[]>>(32);

export async function changes(repo: Repo, from: string, to: string): Promise<Change[]> {
  // A trial merge's objects are in a folder that only `repo.sh` knows.
  const named = async (commit: string): Promise<string> => (await repo.objects.find(`${commit}^{tree}`))?.id ?? commit;
  const [a, b] = await Promise.all([named(from), named(to)]);
  return a === b ? [] : [...(await compared(`${repo.gitDir} ${a} ${b}`, () => compare(repo, a, b)))];
}

async function compare(repo: Repo, from: string, to: string): Promise<Change[]> {
  const raw = await repo.sh`git diff-tree -r -z --no-renames --ignore-submodules=none ${from} ${to}`;
  return [...raw.matchAll(/:\d+ (\d+) \w+ (\w+) (\w)\0([^\0]*)\0/g)].map(
    ([, mode, object, status, path]) => ({ path, status, mode, object }) as Change,
  );
}

/** The new path of each file that was moved, by its old one. */
export async function renames(repo: Repo, from: string, to: string): Promise<Map<string, string>> {
  const raw = await repo.sh`git diff-tree -r -z -M --diff-filter=R --name-status ${from} ${to}`;
  return new Map([...raw.matchAll(/R\d+\0([^\0]*)\0([^\0]*)\0/g)].map(([, old = "", path = ""]) => [old, path]));
}

/** The files of at least `bytes` in any commit that leads from one to the other. */
export async function largeObjects(repo: Repo, from: string, to: string, bytes: number): Promise<Set<string>> {
  const filter = `--filter=blob:limit=${bytes}`;
  const listed = await repo.sh`git rev-list --objects --quiet ${filter} --filter-print-omitted ${to} --not ${from} --`;
  return new Set(listed.match(/(?<=^~)\w+/gm));
}

/** Every file and folder in a commit. */
export async function pathsIn(repo: Repo, commit: string): Promise<string[]> {
  return (await repo.sh`git ls-tree -r -t -z --name-only ${commit}`).split("\0");
}
