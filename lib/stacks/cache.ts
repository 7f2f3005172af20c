// The services' download caches. Each stack starts from a copy, and only one that has run the base alone is kept.

import { createReadStream, createWriteStream, existsSync, mkdirSync, readdirSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { digest } from "../digest.ts";
import { scratchFolder } from "../git/merge.ts";
import type { Run } from "../run.ts";
import type { Sandbox } from "../sandboxes/sandbox.ts";
import { isSetupInput } from "../sandboxes/setup.ts";
import { CACHE } from "./layout.ts";
import type { Plan } from "./plan.ts";

export const cacheFolder = ({ repo }: Run): string => join(repo.state, "stack-cache");

/** One from an earlier base will do, since installers find what they have by its version or its hash. */
export async function restoreCache(run: Run, hub: Sandbox): Promise<void> {
  const [name] = existsSync(cacheFolder(run)) ? readdirSync(cacheFolder(run)) : [];
  if (!name) return;
  // Another process may replace it at any moment. That only costs downloads.
  const stdin = createReadStream(join(cacheFolder(run), name));
  const stop = new AbortController();
  stdin.on("error", () => stop.abort());
  await hub.sh('tar -C "$1" -x', { args: [CACHE], stdin, signal: stop.signal }).catch(() => {});
}

/** The host stores the archive, and never opens it. */
export async function keepCache(run: Run, plan: Plan, hub: Sandbox, evenIfKept: boolean): Promise<void> {
  const { repo, config } = run;
  const isInput = isSetupInput(config);
  const listed = (await repo.sh`git ls-tree -r -z ${plan.base}`).split("\0");
  const name = `${digest([plan.services, listed.filter((line) => isInput(line.replace(/^[^\t]*\t/, "")))])}.tar`;
  const folder = cacheFolder(run);
  if (!evenIfKept && existsSync(join(folder, name))) return;
  using scratch = scratchFolder(repo);
  const draft = join(scratch.path, name);
  await hub.must('tar -C "$1" -c . || [ $? = 1 ]', { args: [CACHE] }, createWriteStream(draft, { mode: 0o600 }));
  mkdirSync(folder, { recursive: true });
  renameSync(draft, join(folder, name));
  for (const other of readdirSync(folder)) if (other !== name) rmSync(join(folder, other), { force: true });
}
