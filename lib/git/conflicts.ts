// Which pieces of work would conflict with the base, and with each other. The repository is left as it was.

import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import pLimit from "p-limit";
import { changes } from "./changes.ts";
import { mergeTree, scratchCommit, scratchFolder, type Work } from "./merge.ts";
import type { Repo } from "./repo.ts";

export interface Conflicts {
  /** The files, for each piece of work in the order given. */
  withBase: string[][];
  pairs: { a: number; b: number; files: string[] }[];
}

export async function conflictsOf(real: Repo, base: string, works: Work[]): Promise<Conflicts> {
  // Trial merges write objects, which go into a folder of their own.
  using objects = scratchFolder(real);
  mkdirSync(join(objects.path, "info"));
  writeFileSync(join(objects.path, "info/alternates"), `${join(real.gitDir, "objects")}\n`);
  const repo = { ...real, sh: real.sh.with({ env: { GIT_OBJECT_DIRECTORY: objects.path } }) };

  // Each is put on the base first, so that what the base has changed is not blamed on a newer branch.
  const merged = await pLimit(4).map(works, async (work) => {
    const { tree, conflicts } = await mergeTree(repo, base, work);
    const [commit, changed] = await Promise.all([scratchCommit(repo, tree, [base]), changes(repo, base, tree)]);
    const files = new Set(changed.map(({ path }) => path));
    return { conflicts, commit, files, places: new Set([...files].flatMap(withFolders)) };
  });

  // One's file may also be the other's folder.
  const touches = (files: Set<string>, places: Set<string>): boolean => [...files].some((file) => places.has(file));
  const close = merged.flatMap((one, a) =>
    merged.flatMap((other, b) =>
      a < b && (touches(one.files, other.places) || touches(other.files, one.places))
        ? { a, b, commits: [one.commit, other.commit] as Pair }
        : [],
    ),
  );
  const found = await mergeAll(
    repo,
    base,
    close.map(({ commits }) => commits),
  );
  // A file in the way of a folder is listed under a name that git makes up for it.
  const realNames = (files: string[] = []): string[] => files.map((file) => file.replace(/~[0-9a-f]{40,}$/, ""));
  return {
    withBase: merged.map(({ conflicts }) => realNames(conflicts)),
    pairs: close.map(({ a, b }, i) => ({ a, b, files: realNames(found[i]) })).filter(({ files }) => files.length > 0),
  };
}

type Pair = [string, string];

function withFolders(path: string): string[] {
  return path.split("/").map((_, i, parts) => parts.slice(0, i + 1).join("/"));
}

/** The files in which each pair of children of `base` conflicts, from one call to git. */
async function mergeAll(repo: Repo, base: string, pairs: Pair[]): Promise<string[][]> {
  if (pairs.length === 0) return [];
  // Through a file, since writing to a git that has refused the option would break the pipe.
  using folder = scratchFolder(repo);
  const list = join(folder.path, "pairs");
  writeFileSync(list, pairs.map((pair) => `${pair.join(" ")}\n`).join(""));
  const { code, stdout } = await repo.sh.try`git merge-tree --stdin -z --name-only --no-messages <${list}`;
  // Each record is a status, a tree and the files, and ends in an empty field.
  if (code === 0) return stdout.split("\0\0", pairs.length).map((record) => record.split("\0").slice(2));
  // git 2.38 has no --stdin.
  return pLimit(4).map(
    pairs,
    async ([onto, tip]) => (await mergeTree(repo, onto, { tip, fork: base, stranded: false })).conflicts,
  );
}
