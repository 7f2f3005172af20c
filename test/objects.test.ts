import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { chmodSync, mkdtempSync, rmSync, statSync, truncateSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import test from "node:test";
import { Objects } from "../lib/git/objects.ts";

function scratch(t, files) {
  const cwd = mkdtempSync(join(tmpdir(), "nightcrew-test-"));
  t.after(() => rmSync(cwd, { recursive: true }));
  const env = { PATH: process.env.PATH, HOME: cwd };
  const git = (...args) =>
    execFileSync("git", ["-c", "user.name=T", "-c", "user.email=t@example.com", ...args], { cwd, env })
      .toString()
      .trim();
  git("init", "-q", "-b", "main");
  for (const [name, text] of Object.entries(files)) writeFileSync(join(cwd, name), text);
  git("add", "-A");
  git("commit", "-qm", "Start");
  return { cwd, git, objects: new Objects(cwd, env) };
}

test("questions asked at once each get their own answer, whatever the name or the size", async (t) => {
  const files = { empty: "", "two\nlines": "é\n", large: "ü".repeat(400_000), posing: `${"a".repeat(40)} blob 1\n` };
  const { objects } = scratch(t, files);
  const names = [
    "no\nsuch\nfile",
    ...Object.keys(files),
    "é missing",
    "../outside",
    "empty",
    "nul\0contents main:large",
    "posing",
  ];
  const found = await Promise.all(names.map((name) => objects.find(`main:${name}`, "contents")));
  assert.deepEqual(
    found.map((object) => object?.bytes.toString()),
    names.map((name) => files[name]),
  );
});

test("a branch is seen as it is now, after it is moved, packed or deleted", async (t) => {
  const { git, objects } = scratch(t, { a: "1" });
  const tip = async () => (await objects.find("refs/heads/work^{commit}"))?.id;
  assert.equal(await tip(), undefined);
  for (const upkeep of [["status"], ["gc", "-q"], ["status"], ["gc", "-q", "--prune=now"]]) {
    git("commit", "-q", "--allow-empty", "-m", "More");
    git("branch", "-f", "work");
    git(...upkeep);
    assert.equal(await tip(), git("rev-parse", "main"));
  }
  git("branch", "-D", "work");
  assert.equal(await tip(), undefined);
});

test("a corrupt object is an error for its own question alone", async (t) => {
  const { cwd, git, objects } = scratch(t, { good: "fine", bad: "x".repeat(100) });
  const id = git("rev-parse", "main:bad");
  const path = join(cwd, ".git/objects", id.slice(0, 2), id.slice(2));
  chmodSync(path, 0o644);
  truncateSync(path, statSync(path).size - 5);
  const [bad, good] = await Promise.allSettled(["bad", "good"].map((name) => objects.find(`main:${name}`, "contents")));
  assert.match(bad.reason.message, /git cannot read main:bad/);
  assert.equal(good.value.bytes.toString(), "fine");
});

test("a submodule's pointer is no object, as newer gits answer too", { timeout: 30_000 }, async (t) => {
  const { cwd } = scratch(t, { a: "1" });
  const answers = `${"1".repeat(40)} submodule\n${"2".repeat(40)} blob 2\nok\n`;
  writeFileSync(join(cwd, "git"), `#!/bin/sh\nprintf '${answers}'\ncat >/dev/null\n`, { mode: 0o755 });
  const objects = new Objects(cwd, { PATH: `${cwd}:${process.env.PATH}` });
  const names = ["vendor/library/package.json", "a"].map((path) => `${"3".repeat(40)}:${path}`);
  const [pointer, next] = await Promise.all(names.map((name) => objects.find(name, "contents")));
  assert.deepEqual([pointer, next.bytes.toString()], [undefined, "ok"]);
});
