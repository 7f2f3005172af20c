// The texts in prompts/, and their version. A pass reads them once, so its version is of what it was really given.

import { existsSync, mkdirSync, readdirSync, readFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import writeFileAtomic from "write-file-atomic";
import { isErrand, type Step } from "../config/schema.ts";
import { digest } from "../digest.ts";
import { Failure } from "../failure.ts";
import { KIT } from "../kit.ts";
import { normalized } from "../text-file.ts";

/** By path from the kit's folder. */
export type Templates = Record<string, string>;

/** Not an editor's backup or lock file. */
export const PROMPT_NAME: RegExp = /^[a-z][a-z0-9_-]*\.md$/;

/** Other errands' prompts are left out: editing one changes nothing for a ticket. */
export function readTemplates(step: Step, kit: string = KIT): Templates {
  const matters = (name: Step): boolean => name === step || !isErrand(name);
  const files = ["prompts", "prompts/shared"].flatMap((folder) =>
    readdirSync(join(kit, folder))
      .filter((name) => PROMPT_NAME.test(name) && matters(basename(name, ".md") as Step))
      .map((name) => `${folder}/${name}`),
  );
  const present = files.filter((file) => existsSync(join(kit, file))).sort();
  return Object.fromEntries(present.map((file) => [file, normalized(readFileSync(join(kit, file), "utf8")).trim()]));
}

export function templateOf(templates: Templates, file: string): string {
  const text = templates[file];
  if (text === undefined) throw new Failure(`this copy of the kit has no ${file}; put it back`);
  return text;
}

const recordOf = (state: string, version: string): string => join(state, "prompt-versions", `${version}.json`);

/** Names the version, and keeps a digest of each file in it, for `changedBetween`. */
export function rememberVersion(state: string, templates: Templates): string {
  const digests = Object.fromEntries(Object.entries(templates).map(([file, text]) => [file, digest(text)]));
  const version = digest(digests, 8);
  const record = recordOf(state, version);
  if (!existsSync(record)) {
    mkdirSync(dirname(record), { recursive: true });
    writeFileAtomic.sync(record, JSON.stringify(digests), { fsync: false });
  }
  return version;
}

/** The files that differ between two versions, or null if either is not known. */
export function changedBetween(state: string, older: string, newer: string): string[] | null {
  try {
    const [a, b] = [older, newer].map((version) => JSON.parse(readFileSync(recordOf(state, version), "utf8")));
    return Object.keys({ ...a, ...b }).filter((file) => a[file] !== b[file]);
  } catch {
    return null;
  }
}
