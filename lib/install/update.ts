// The three-way merge of a copy: what was shipped, what the user made of it, and what is shipped now.

import { dirname, join } from "node:path";
import { Failure } from "../failure.ts";
import { newUpgradeSteps } from "./changelog.ts";
import { PRISTINE, shippedTree } from "./copy.ts";
import { isCommittedPath, rememberSources, SOURCES } from "./remembered.ts";
import { fetchKit, sourcesOf, withoutCredential } from "./source.ts";
import { Store } from "./store.ts";

export interface Update {
  changed: string[];
  /** Files that now hold conflict markers. */
  marked: string[];
  /** Conflicts that markers cannot show: binary files, and files that one side deleted. The user's version stays. */
  unmarked: string[];
  steps: string;
}

async function versionOf(store: Store, tree: string): Promise<string> {
  return /"version": *"([\d.]+)/.exec(await store.text(tree, "package.json"))?.[1] ?? "";
}

/** The user's side is the files as they are, so edits that were never committed are merged like any other. */
export async function updateCopy(
  copy: string,
  source: string,
  { dryRun = false, isNewSource = false } = {},
): Promise<Update> {
  using store = await Store.open();
  const base = await store.load(join(copy, PRISTINE));
  if (!base)
    throw new Failure(`${join(copy, PRISTINE)} is missing or damaged; bring it back with git restore, and try again`);
  const shown = withoutCredential(source);
  const kit = await fetchKit(store, source);
  const [shipped, yours] = await Promise.all([
    shippedTree(store, kit, dirname(copy), shown),
    store.read(copy, [PRISTINE, SOURCES]),
  ]);
  // A teammate's clone of the kit may lie at the remembered path, and be behind.
  const [had, offered] = await Promise.all([versionOf(store, base), versionOf(store, shipped)]);
  if (!isNewSource && offered.localeCompare(had, "en", { numeric: true }) < 0)
    throw new Failure(
      `${shown} has version ${offered}, and you have ${had}; update it, or go back by naming it in FROM=`,
    );
  const { tree, conflicts } = await store.merge(base, yours, shipped);
  const changed = await store.changedPaths(yours, tree);

  if (!dryRun) {
    await store.change(copy, yours, tree);
    // Last, so that an update which is cut short is simply made again.
    if (shipped !== base) await store.save(shipped, join(copy, PRISTINE));
    if (isNewSource || isCommittedPath(copy, source)) {
      const sources = isNewSource && kit === source ? await sourcesOf(kit) : [shown];
      if (await rememberSources(copy, sources)) changed.push(SOURCES);
    }
  }

  const marked: string[] = [];
  for (const path of conflicts) if (/^<{7} yours/m.test(await store.text(tree, path))) marked.push(path);
  return {
    changed,
    marked,
    unmarked: conflicts.filter((path) => !marked.includes(path)),
    steps: newUpgradeSteps(await store.text(base, "CHANGELOG.md"), await store.text(shipped, "CHANGELOG.md")),
  };
}
