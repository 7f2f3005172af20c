// Repositories that a sandbox could not reproduce are refused by name, before any agent is paid.

import { existsSync } from "node:fs";
import { join } from "node:path";
import { Failure } from "../failure.ts";
import { signs, userCommit } from "./merge.ts";
import { fileAt, type Repo, tipOf } from "./repo.ts";

export async function checkSupported(repo: Repo, base: string): Promise<void> {
  if (existsSync(join(repo.gitDir, "shallow")))
    throw new Failure("this is a shallow clone; run: git fetch --unshallow");
  if ([...repo.settings.keys()].some((key) => /^(extensions\.partialclone|remote\..+\.promisor)$/.test(key))) {
    throw new Failure("this is a partial clone; clone the repository again without --filter");
  }
  const patterns = repo.sh.with({ env: { GIT_LITERAL_PATHSPECS: "0" } });
  const [modules, lfs, clash] = await Promise.all([
    fileAt(repo, base, ".gitmodules"),
    patterns.ok`git grep -qE ${"^[^#]*filter=lfs"} ${base} -- ${":(glob)**/.gitattributes"}`,
    tipOf(repo, "agent"),
  ]);
  if (modules?.includes("[submodule")) throw new Failure(`${repo.base} has submodules, which sandboxes do not support`);
  if (lfs) throw new Failure(`${repo.base} uses Git LFS, which sandboxes do not support`);
  if (clash)
    throw new Failure("a branch named agent is in the way of agent/<ticket>; rename it: git branch -m agent <name>");
}

/** Finds out now, and not after the first ticket is paid for, whether signing needs a passphrase. */
export async function checkSigning(repo: Repo, base: string): Promise<void> {
  if (signs(repo)) await userCommit(repo, `${base}^{tree}`, [], "A test of signing");
}
