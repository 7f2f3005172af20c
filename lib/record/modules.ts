// Which pages a change leaves behind, as pure functions of paths.

import { basename, dirname } from "node:path";
import { folded, matcher } from "../globs.ts";

export const PAGES = "docs/codebase";

/** The innermost folder around a file that a glob names. */
export function moduleFinder(globs: string[]): (file: string) => string | undefined {
  const matchers = globs.map((glob) => matcher([glob]));
  const known = new Map<string, string | undefined>([[".", undefined]]);
  const around = (path: string): string | undefined => {
    const folder = dirname(path);
    if (!known.has(folder)) {
      // A pattern also matches all that is inside the folder that it names.
      const parent = dirname(folder);
      const isNamed = matchers.some((matches) => matches(folder) && (parent === "." || !matches(parent)));
      known.set(folder, isNamed ? folder : around(folder));
    }
    return known.get(folder);
  };
  return around;
}

/** Each module's page. It goes by the whole path where two modules share a name, or where that page exists. */
export function pagesOf(files: Set<string>, moduleOf: (file: string) => string | undefined): Map<string, string> {
  const modules = [...new Set([...files].flatMap((file) => moduleOf(file) ?? []))];
  const names = modules.map((module) => folded(basename(module)));
  return new Map(
    modules.map((module, i) => {
      const name = names[i] ?? "";
      const isWhole = names.indexOf(name) !== names.lastIndexOf(name) || files.has(`${PAGES}/${module}.md`);
      return [module, `${PAGES}/${isWhole ? module : basename(module)}.md`];
    }),
  );
}
