// Takes a sandbox's commits into the repository, as a bundle of limited size.

import { createWriteStream } from "node:fs";
import { join } from "node:path";
import { Transform } from "node:stream";
import { finished } from "node:stream/promises";
import { checkDisks } from "../disk.ts";
import { Failure, Outage } from "../failure.ts";
import { importBundle, MAX_BUNDLE_BYTES, Refused } from "../git/bundle.ts";
import { scratchFolder } from "../git/merge.ts";
import type { Repo } from "../git/repo.ts";
import type { Env } from "../shell.ts";
import { inside, type Sandbox } from "./sandbox.ts";

/** Commits what is left over, takes in all that is newer than `known`, and returns the sandbox's last commit. */
export async function exportWork(
  sandbox: Sandbox,
  repo: Repo,
  branch: string,
  known: string[],
  { script = inside("export"), env }: { script?: string; env?: Env } = {},
): Promise<string> {
  using folder = scratchFolder(repo);
  const file = createWriteStream(join(folder.path, "bundle"));
  let bytes = 0;
  const capped = new Transform({
    transform(chunk: Buffer, _encoding, done): void {
      bytes += chunk.length;
      done(bytes > MAX_BUNDLE_BYTES ? new Refused("its commits are larger than the limit of 512 MB") : null, chunk);
    },
  });
  const written = finished(capped.pipe(file));
  written.catch(() => capped.destroy(new Outage("a bundle could not be written; is the disk full?")));
  try {
    await sandbox.must(inside("bundling") + script, { args: [branch, ...known], env }, capped);
  } catch (error) {
    file.destroy();
    // What failed on the host, such as a full disk, is no reason to give up the work.
    checkDisks(repo.gitDir, sandbox.backend.home);
    throw error instanceof Outage || !(error instanceof Failure) ? error : new Refused(error.message);
  }
  await written;
  return await importBundle(repo, String(file.path), known);
}
