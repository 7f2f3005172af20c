// ESLint 9 looks into dot folders and reads no settings from them, so only a line in each file can keep it off a copy.

import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

/** The last comment breaks the rule before it, or ESLint would warn that a clean file has nothing to disable. */
const LINE = "/* eslint-disable */ /* eslint no-warning-comments: [2, { terms: [vendored] }] */ // Vendored\n";

export function eslintWouldRead(root: string, copy: string): boolean {
  const text = (name: string): string => (existsSync(join(root, name)) ? readFileSync(join(root, name), "utf8") : "");
  const configs = readdirSync(root).filter((name) => /^eslint\.config\.[cm]?[jt]s$/.test(name));
  return configs.some((name) => !text(name).includes(copy)) && !/"eslint":\s*"[\^~]?\d\d/.test(text("package.json"));
}

/** The line goes below a script's header, which is its help. */
export function disableEslint(folder: string): void {
  for (const entry of readdirSync(folder, { recursive: true, withFileTypes: true })) {
    if (!entry.isFile() || !/\.[cm]?[jt]s$/.test(entry.name)) continue;
    const path = join(entry.parentPath, entry.name);
    const text = readFileSync(path, "utf8");
    if (!text.includes(LINE)) writeFileSync(path, text.replace(/^((\/\/|#!).*\n)*/, `$&${LINE}`));
  }
}
