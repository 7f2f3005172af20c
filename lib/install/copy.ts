// A project's copy of the kit: what it holds, and what it remembers for the next update.

import { cpSync, existsSync, mkdtempSync, readdirSync, readFileSync, renameSync, rmSync } from "node:fs";
import { join, relative } from "node:path";
import { Failure } from "../failure.ts";
import { disableEslint, eslintWouldRead } from "./eslint.ts";
import { rememberSources } from "./remembered.ts";
import type { Store } from "./store.ts";

export const COPY = ".nightcrew";
/** The copy as it was shipped. It is committed, so an update needs neither history nor the old source. */
export const PRISTINE = "pristine.bundle";

/** Each NAME.in here becomes NAME at the top of a copy. Under their own names, npm would drop some and tools obey others. */
const EXTRAS = "templates/copy";
const NEEDED = ["package.json", "package-lock.json", EXTRAS];

export function isCopy(folder: string): boolean {
  return existsSync(join(folder, "nightcrew.mk"));
}

/** Whether a path of the kit in `kit` belongs in a copy. "files" in its package.json decides, as it does for npm. */
export function shippedBy(kit: string): (path: string) => boolean {
  const { files = [] }: { files?: string[] } = JSON.parse(readFileSync(join(kit, "package.json"), "utf8"));
  const entries = [...files, ...NEEDED];
  return (path) => {
    const isUnder = (entry: string): boolean => `${path}/`.startsWith(`${entry}/`);
    return entries.some(isUnder) && !entries.some((entry) => entry.startsWith("!") && isUnder(entry.slice(1)));
  };
}

/** The tree of a fresh copy of the kit in `kit`, for the project in `root`. */
export async function shippedTree(store: Store, kit: string, root: string, shownAs: string = kit): Promise<string> {
  const missing = NEEDED.find((path) => !existsSync(join(kit, path)));
  if (missing)
    throw new Failure(`${shownAs} is not a whole Nightcrew kit: it has no ${missing}; use a clone of the kit`);
  const [stage, isShipped] = [store.newFolder(), shippedBy(kit)];
  for (const name of readdirSync(kit).filter(isShipped))
    cpSync(join(kit, name), join(stage, name), {
      recursive: true,
      verbatimSymlinks: true,
      filter: (path) => isShipped(relative(kit, path)),
    });
  for (const name of readdirSync(join(kit, EXTRAS)).filter((name) => name.endsWith(".in")))
    cpSync(join(kit, EXTRAS, name), join(stage, name.slice(0, -".in".length)));
  if (eslintWouldRead(root, COPY)) disableEslint(stage);
  return store.read(stage);
}

/** The copy appears whole or not at all. */
export async function createCopy(
  store: Store,
  root: string,
  trees: { files: string; pristine: string },
  sources: string[],
): Promise<void> {
  const scratch = mkdtempSync(join(root, `${COPY}-`));
  try {
    await store.write(trees.files, join(scratch, COPY));
    await store.save(trees.pristine, join(scratch, COPY, PRISTINE));
    await rememberSources(join(scratch, COPY), sources);
    renameSync(join(scratch, COPY), join(root, COPY));
  } finally {
    rmSync(scratch, { recursive: true });
  }
}
