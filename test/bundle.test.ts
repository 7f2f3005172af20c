// What comes out of a sandbox: export.sh on whatever an agent left, and the host's checks on the bundle.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { hash } from "node:crypto";
import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { deflateSync } from "node:zlib";
import { guard } from "../lib/config/secrets.ts";
import { importBundle, Refused } from "../lib/git/bundle.ts";
import { inside } from "../lib/sandboxes/sandbox.ts";
import { Repository, scratch } from "./support/repository.ts";

const SECRET = "made-up-key-0123456789";
guard(SECRET);

const host = new Repository();
const base = host.git("rev-parse", "main");
const { repo } = await host.open();

function workspace(): Repository {
  const work = new Repository();
  work.git("fetch", "-q", host.root, "main");
  work.git("checkout", "-qB", "main", base);
  work.git("checkout", "-qb", "agent/1");
  return work;
}

const script = (work: Repository, name: string, ...args: string[]): Buffer =>
  execFileSync("bash", ["-c", (name === "export" ? inside("bundling") : "") + inside(name), name, ...args], {
    cwd: work.root,
    stdio: "pipe",
  });
const exported = (work: Repository): Buffer => script(work, "export", "agent/1", base);

function bundle(work: Repository, commit: string, objects?: string[]): Buffer {
  const [flags, input] = objects ? [[], objects.join("\n")] : [["--revs"], `${commit}\n^${base}`];
  const pack = execFileSync("git", ["pack-objects", "-q", "--stdout", ...flags], {
    cwd: work.root,
    input: `${input}\n`,
  });
  return Buffer.concat([Buffer.from(`# v2 git bundle\n${commit} refs/nightcrew/work\n\n`), pack]);
}

function take(bytes: Buffer): Promise<string> {
  writeFileSync(join(scratch, "bundle"), bytes);
  return importBundle(repo, join(scratch, "bundle"), [base]);
}

async function assertRefused(bytes: Buffer, why: RegExp): Promise<void> {
  const before = host.git("count-objects", "-v");
  await assert.rejects(take(bytes), (error: Error) => error instanceof Refused && why.test(error.message));
  assert.equal(host.git("count-objects", "-v"), before);
  assert.deepEqual(readdirSync(join(repo.state, "tmp")), []);
}

test("commits and leftover edits come through, and no ref moves", async () => {
  const work = workspace();
  assert.equal(await take(exported(work)), base);
  work.commit({ "a.txt": "a" });
  work.write({ "b.txt": "b", ".git/index.lock": "" });
  assert.equal(host.git("ls-tree", "--name-only", await take(exported(work))), "a.txt\nb.txt\nhello.txt");
  assert.equal(host.git("for-each-ref", "--format=%(refname) %(objectname)"), `refs/heads/main ${base}`);
});

test("promise 2: a tree that holds .git/config, or climbs out, is refused", async () => {
  const work = workspace();
  const blob = work.feed("text", "hash-object", "-w", "--stdin");
  const inner = work.feed(`100644 blob ${blob}\tconfig\n`, "mktree");
  for (const name of [".git", ".GIT", ".g\u200cit", ".."]) {
    const tree = work.feed(`040000 tree ${inner}\t${name}\n`, "mktree");
    await assertRefused(bundle(work, work.git("commit-tree", "-m", "x", "-p", base, tree)), /corrupt or unsafe/);
  }
});

test("promise 7: a small delta that makes a file of 1 GB is refused before it is unpacked", async () => {
  const text = "x".repeat(2 ** 16);
  const blob = workspace().feed(text, "hash-object", "--stdin");
  const hex = (digits: string): Buffer => Buffer.from(digits.replaceAll(" ", ""), "hex");
  // The sizes before and after, then "copy all 64 KB" 16,384 times.
  const delta = hex(`808004 8080808004 ${"80".repeat(2 ** 14)}`);
  const objects = [hex("b08020"), deflateSync(text), hex(`f88008 ${blob}`), deflateSync(delta)];
  const pack = Buffer.concat([Buffer.from("PACK"), hex("00000002 00000002"), ...objects]);
  const header = Buffer.from(`# v2 git bundle\n${base} refs/nightcrew/work\n\n`);
  await assertRefused(Buffer.concat([header, pack, hex(hash("sha1", pack))]), /over limit/);
});

test("corrupt, cut or incomplete data is refused", async () => {
  const work = workspace();
  const commit = work.commit({ "c.txt": "c" });
  const good = bundle(work, commit);
  await assertRefused(good.subarray(0, -30), /corrupt/);
  await assertRefused(Buffer.from(good).fill(7, good.length - 60, good.length - 50), /corrupt/);
  await assertRefused(bundle(work, commit, [commit]), /corrupt/);
  await assertRefused(bundle(work, work.git("rev-parse", `${base}^{tree}`), [base]), /not a commit/);
  await assertRefused(Buffer.alloc(0), /not a bundle/);
});

test("a bundle of another ref, or of two, is refused", async () => {
  const work = workspace();
  const commit = work.commit({ "d.txt": "d" });
  const text = bundle(work, commit).toString("latin1");
  for (const refs of ["refs/heads/main", `refs/nightcrew/work\n${commit} refs/heads/main`])
    await assertRefused(Buffer.from(text.replace("refs/nightcrew/work", refs), "latin1"), /not a bundle of its one/);
});

test("promise 3: a secret in a file, a name, a message or an earlier commit is refused", async () => {
  const work = workspace();
  for (const tip of [
    work.branch("a", { key: `${"x".repeat(65_400)}${SECRET}` }),
    work.branch("b", { [SECRET]: "" }),
    work.branch("c", { c: "" }, "main", `Use ${SECRET}`),
    work.branch("d", { key: null }, "a"),
  ])
    await assertRefused(bundle(work, tip), /one of your secrets/);
});

test("an object that the commit does not reach is left behind", async () => {
  const work = workspace();
  const commit = work.commit({ "e.txt": "e" });
  const stowaway = work.feed(SECRET, "hash-object", "-w", "--stdin");
  const objects = work.git("rev-list", "--objects", "--no-object-names", commit).split("\n");
  assert.equal(await take(bundle(work, commit, [...objects, stowaway])), commit);
  assert.throws(() => host.git("cat-file", "-e", stowaway));
});

test("work on the branch and work on another are both kept, even where they clash", async () => {
  for (const clash of ["later\n", null]) {
    const work = workspace();
    const first = work.commit({ "hello.txt": "first\n" });
    work.git("checkout", "-qb", "other", base);
    const later = work.commit({ "hello.txt": clash, "other.txt": "other" });
    const commit = await take(exported(work));
    assert.equal(host.git("rev-parse", `${commit}^@`), `${later}\n${first}`);
    assert.equal(host.git("diff", later, commit), "");
  }
});

test("a rebase or a merge that stopped on a conflict is undone, and the commits before it are kept", async () => {
  for (const operation of ["rebase", "merge"]) {
    const work = workspace();
    const commit = work.commit({ "hello.txt": "mine\n" });
    work.branch("other", { "hello.txt": "theirs\n" });
    assert.throws(() => work.git(operation, "other"));
    assert.equal(await take(exported(work)), commit);
  }
});

test("work replayed on a rewritten base is exported only once its conflict is settled", async () => {
  for (const settled of [false, true]) {
    const work = workspace();
    const dropped = work.commit({ "hello.txt": "dropped\n", "dropped.txt": "" });
    work.commit({ "hello.txt": "mine\n" });
    script(work, "catch-up", base, dropped);
    if (!settled) assert.throws(() => exported(work), /the branch stays as it was/);
    else {
      work.write({ "hello.txt": "settled\n" });
      assert.equal(host.git("log", "--format=", "--name-only", `${base}..${await take(exported(work))}`), "hello.txt");
    }
  }
});

test("promise 6: a git that is killed while it checks a bundle does not make it a bad one", async () => {
  const work = workspace();
  work.commit({ kept: "" });
  writeFileSync(join(scratch, "bundle"), exported(work));
  const dying = { "BASH_FUNC_git%%": '() { [ "$1" != index-pack ] || return 137; command git "$@"; }' };
  await assert.rejects(
    importBundle({ ...repo, sh: repo.sh.with({ env: dying }) }, join(scratch, "bundle"), [base]),
    (error: Error) => !(error instanceof Refused) && /git was killed/.test(error.message),
  );
});
