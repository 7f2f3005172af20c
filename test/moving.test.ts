// Moving the base or a branch when git fails halfway, or the user acts in that instant.

import assert from "node:assert/strict";
import { chmodSync, rmSync } from "node:fs";
import { join } from "node:path";
import test from "node:test";
import { Waiting } from "../lib/failure.ts";
import { moveBase, mustMoveBranch } from "../lib/git/checkout.ts";
import { undoHalfMove } from "../lib/git/halfway.ts";
import { Repository } from "./support/repository.ts";

/** `script` runs in the repository just before each git command that has these words. */
async function scene(words = "never", script = ":") {
  const project = new Repository({ "hello.txt": "hello\n", mine: "" });
  const [from, to] = [project.git("rev-parse", "main"), project.branch("agent/1", { "hello.txt": "new\n", added: "" })];
  project.write({ staged: "" });
  project.git("add", "staged");
  project.write({
    mine: "edited",
    ".git/bin/git": `#!/bin/sh\nPATH='${process.env.PATH}'\ncase "$*" in *"${words}"*) ${script} ;; esac\nexec git "$@"\n`,
  });
  chmodSync(join(project.root, ".git/bin/git"), 0o755);
  const { repo } = await project.open();
  repo.sh = repo.sh.with({ env: { PATH: `.git/bin:${process.env.PATH}` } });
  return { project, repo, from, to, status: () => project.git("status", "--porcelain") };
}

test("promise 5: a lock on the base leaves the user's files and index alone, even one that comes at the last moment", async () => {
  const { project, repo, from, to, status } = await scene("merge -q", "touch .git/refs/heads/main.lock");
  assert.match((await moveBase(repo, from, to, 2)).refused, /remove .*main\.lock/);
  assert.deepEqual([status(), project.git("rev-parse", "main")], [" M mine\nA  staged", from]);
});

test("promise 5: a switch to the base just as it moves leaves no reverse diff", async () => {
  const { project, repo, from, to, status } = await scene("nightcrew: land", "git switch -q main");
  project.git("switch", "-qc", "topic");
  assert.equal(await moveBase(repo, from, to), "stale");
  assert.equal(status(), " M mine\nA  staged");
  assert.equal(await moveBase(repo, from, to), "moved");
  assert.equal(status(), " M mine\nA  staged");
});

test("promise 5: what a killed git wrote is put back, and what the user has changed since stays", async () => {
  const writes = "echo new >hello.txt; : >added; touch .git/index.lock; kill -9 $$";
  for (const [since, left] of [
    [{}, " M mine\nA  staged"],
    [{ "hello.txt": "mine now\n" }, " M hello.txt\n M mine\nA  staged"],
  ] as const) {
    const { project, repo, from, to, status } = await scene("merge -q", writes);
    assert.match((await moveBase(repo, from, to, 2)).refused, /git was killed.*remove .*index\.lock/);
    project.write({ ".git/index.lock": null, ...since });
    await undoHalfMove(repo);
    assert.equal(status(), left);
  }
});

test("promise 5: a rebase that begins just as the base moves can end, and the landing comes after it", async () => {
  const rebase = "git -c sequence.editor='echo break >' rebase -q -i --autostash main main";
  const { project, repo, from, to } = await scene("nightcrew: land", rebase);
  project.git("switch", "-qc", "topic");
  assert.equal(await moveBase(repo, from, to), "stale");
  project.git("rebase", "--continue");
  assert.equal(await moveBase(repo, from, to), "moved");
});

test("a locked branch is waited for, and is not taken for one that the user changed", async () => {
  const { project, repo, from, to } = await scene();
  project.write({ ".git/refs/heads/agent/1.lock": "" });
  await assert.rejects(
    mustMoveBranch(repo, "agent/1", to, from),
    (error) => error instanceof Waiting && /1\.lock/.test(error.message),
  );
  rmSync(join(project.root, ".git/refs/heads/agent/1.lock"));
  assert.equal(await mustMoveBranch(repo, "agent/1", to, from), true);
  assert.equal(await mustMoveBranch(repo, "agent/1", to, project.branch("other", {})), false);
});
