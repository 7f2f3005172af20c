import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import test, { after } from "node:test";
import { newUpgradeSteps } from "../lib/install/changelog.ts";
import { createCopy, shippedTree } from "../lib/install/copy.ts";
import { rememberedSources } from "../lib/install/remembered.ts";
import { sourcesOf, withoutCredential } from "../lib/install/source.ts";
import { Store } from "../lib/install/store.ts";
import { adoptTemplate } from "../lib/install/template.ts";
import { updateCopy } from "../lib/install/update.ts";
import { addition, wireIn } from "../lib/install/wiring.ts";
import { kitFile } from "../lib/kit.ts";
import { offerTickets } from "../lib/setup/first-ticket.ts";

const scratch = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "install-")));
after(() => fs.rmSync(scratch, { recursive: true }));
for (const name of Object.keys(process.env)) if (/^(AGENT|GIT|GITHUB|XDG)_/.test(name)) delete process.env[name];
process.env.HOME = scratch;

const git = (cwd, ...args) =>
  execFileSync("git", ["-c", "user.name=T", "-c", "user.email=t@example.com", ...args], { cwd, stdio: "pipe" });
const read = (...path) => fs.readFileSync(join(...path), "latin1");
const lines = (name) => Array.from({ length: 12 }, (_, i) => `${name} ${i}\n`).join("");

/** A null deletes the file. */
function write(files, root = fs.mkdtempSync(join(scratch, "folder-"))) {
  for (const [path, text] of Object.entries(files)) {
    fs.mkdirSync(dirname(join(root, path)), { recursive: true });
    if (text === null) fs.rmSync(join(root, path));
    else fs.writeFileSync(join(root, path), text, "latin1");
  }
  return root;
}

function commit(root) {
  for (const args of [["init"], ["add", "-A"], ["commit", "-m", "Change"]]) git(root, ...args);
  return root;
}

const smallKit = (files) =>
  write({
    "package.json": '{"files": ["lib"]}',
    "package-lock.json": "{}",
    "templates/copy/.gitignore.in": kitFile("templates/copy/.gitignore.in"),
    "templates/copy/.gitattributes.in": kitFile("templates/copy/.gitattributes.in"),
    ...files,
  });

async function installed(kit, root = write({})) {
  git(root, "init");
  using store = await Store.open();
  const tree = await shippedTree(store, kit, root);
  await createCopy(store, root, { files: tree, pristine: tree }, [kit]);
  return join(root, ".nightcrew");
}

test("an update merges added, deleted, renamed, binary and executable files with uncommitted edits", async () => {
  const names = ["renamed", "deleted", "deleted-edited", "run.sh", "crlf", "clash", "dropped"];
  const kit = smallKit({
    ...Object.fromEntries(names.map((name) => [`lib/${name}`, lines(name)])),
    "lib/a.png": "\0\xff1",
    "lib/b.png": "\0\xfe1",
  });
  const copy = await installed(kit);
  write(
    {
      "lib/renamed": `${lines("renamed")}mine\n`,
      "lib/deleted-edited": "mine\n",
      "lib/crlf": `${lines("crlf")}mine\n`.replaceAll("\n", "\r\n"),
      "lib/clash": "mine\n",
      "lib/dropped": null,
      "lib/b.png": "\0mine",
      "lib/own": "mine\n",
      "node_modules/x": "kept",
    },
    copy,
  );
  write(
    {
      "lib/renamed": null,
      "lib/new/name é": `new\n${lines("renamed")}`,
      "lib/deleted": null,
      "lib/deleted-edited": null,
      "lib/crlf": `new\n${lines("crlf")}`,
      "lib/clash": "new\n",
      "lib/added": "new\n",
      "lib/.env": "KEY=1\n",
      "lib/a.png": "\0\xff2",
      "lib/b.png": "\0\xfe2",
    },
    kit,
  );
  fs.chmodSync(join(kit, "lib/run.sh"), 0o755);

  const planned = await updateCopy(copy, kit, { dryRun: true });
  assert.equal(read(copy, "lib/clash"), "mine\n");
  const update = await updateCopy(copy, kit);
  assert.deepEqual(update, planned);
  assert.deepEqual([update.marked, update.unmarked], [["lib/clash"], ["lib/b.png", "lib/deleted-edited"]]);
  assert.match(read(copy, "lib/clash"), /^<{7} yours\nmine\n.*={7}\nnew\n>{7} new-kit\n$/s);
  for (const [path, text] of Object.entries({
    "lib/new/name é": `new\n${lines("renamed")}mine\n`,
    "lib/crlf": `new\n${lines("crlf")}mine\n`,
    "lib/deleted-edited": "mine\n",
    "lib/added": "new\n",
    "lib/a.png": "\0\xff2",
    "lib/b.png": "\0mine",
    "lib/own": "mine\n",
    "node_modules/x": "kept",
  }))
    assert.equal(read(copy, path), text, path);
  for (const name of ["renamed", "deleted", "dropped", ".env"])
    assert.ok(!fs.existsSync(join(copy, "lib", name)), name);
  assert.ok(fs.statSync(join(copy, "lib/run.sh")).mode & 0o100);

  write({ "lib/clash": "settled\n" }, copy);
  assert.deepEqual(await updateCopy(copy, kit), { changed: [], marked: [], unmarked: [], steps: "" });
});

test("an update reads a tarball or a git URL with a tag, and a bad source changes nothing", async () => {
  const kit = commit(smallKit({ "lib/a": "1\n" }));
  git(kit, "tag", "v1");
  const copy = await installed(kit);
  commit(write({ "lib/a": "2\n" }, kit));
  execFileSync("tar", ["-czf", `${kit}.tgz`, "-C", scratch, kit.slice(scratch.length + 1)]);
  await updateCopy(copy, `${kit}.tgz`);
  assert.equal(read(copy, "lib/a"), "2\n");
  await updateCopy(copy, `file://${kit}#v1`, { isNewSource: true });

  await assert.rejects(
    updateCopy(copy, write({ "package.json": "{}" }), { isNewSource: true }),
    /not a whole Nightcrew/,
  );
  await assert.rejects(updateCopy(copy, join(kit, "lib/a")), /not a .tgz file/);
  await assert.rejects(updateCopy(copy, `file://me:hunter2@${scratch}/none`), /^(?!.*hunter2).*cannot read the kit/);
  write({ "pristine.bundle": "damaged" }, copy);
  await assert.rejects(updateCopy(copy, kit), /missing or damaged/);
  assert.deepEqual([read(copy, "lib/a"), await rememberedSources(copy)], ["1\n", [`file://${kit}#v1`]]);
});

test("no path of this machine is committed, and one that an earlier version committed still serves", async () => {
  const [kit, url] = [smallKit({ "lib/a": "1\n" }), "https://example.com/kit.git"];
  const copy = await installed(kit);
  assert.deepEqual([read(copy, "source.txt"), await rememberedSources(copy)], ["", [kit]]);

  fs.rmSync(join(copy, "../.git/nightcrew"), { recursive: true });
  write({ "source.txt": `${kit}\r\n${url}\r\n` }, copy);
  const { changed } = await updateCopy(copy, (await rememberedSources(copy))[0]);
  assert.deepEqual(
    [changed, read(copy, "source.txt"), await rememberedSources(copy)],
    [["source.txt"], `${url}\n`, [kit, url]],
  );

  const other = smallKit({ "lib/a": "2\n" });
  await updateCopy(copy, other, { isNewSource: true });
  assert.deepEqual(await rememberedSources(copy), [other, url], "one person's folder does not replace the team's URL");
});

test("an update goes back to an older version only when that source is named", async () => {
  const version = (it) => ({ "package.json": `{"version": "${it}", "files": ["lib"]}`, "lib/a": it });
  const kit = smallKit(version("0.10.0"));
  const copy = await installed(kit);
  write(version("0.9.0"), kit);
  await assert.rejects(updateCopy(copy, kit), /has version 0\.9\.0, and you have 0\.10\.0/);
  assert.equal(read(copy, "lib/a"), "0.10.0");
  await updateCopy(copy, kit, { isNewSource: true });
  assert.equal(read(copy, "lib/a"), "0.9.0");
});

test("scripts are marked for an ESLint that would read them, until the project ignores the copy", async () => {
  const kit = smallKit({ "lib/a.ts": "// Summary: A\n\nrun();\n" });
  const root = write({ "eslint.config.js": "export default [];" });
  const copy = await installed(kit, root);
  assert.match(read(copy, "lib/a.ts"), /^\/\/ Summary: A\n\/\* eslint-disable .*\n\nrun/);
  write({ "eslint.config.js": 'export default [{ ignores: [".nightcrew/"] }];' }, root);
  await updateCopy(copy, kit);
  assert.equal(read(copy, "lib/a.ts"), read(kit, "lib/a.ts"));
});

test("no credential of a URL is recorded", async () => {
  for (const [url, kept] of [
    ["git+https://me:p@ss@example.com/kit.git#v1", "git+https://example.com/kit.git#v1"],
    ["https://example.com/kit.tgz?token=1", "https://example.com/kit.tgz"],
    ["ssh://git:secret@example.com/kit", "ssh://git@example.com/kit"],
    ["git@example.com:me/kit.git", "git@example.com:me/kit.git"],
  ])
    assert.equal(withoutCredential(url), kept);
  const kit = commit(smallKit({}));
  git(kit, "remote", "add", "origin", "https://token@example.com/kit.git");
  assert.deepEqual(await sourcesOf(kit), [kit, "https://example.com/kit.git"]);
  const npx = write({ "package.json": '{"dependencies": {"nightcrew": "git+https://token@example.com/kit.git"}}' });
  assert.deepEqual(await sourcesOf(join(npx, "node_modules/nightcrew")), ["git+https://example.com/kit.git"]);
});

test("only upgrade steps that are new to the copy are printed, oldest first", () => {
  const before = "# Changelog\n\n## Unreleased\n\n### Upgrade steps\n\n- Rebuild.\n";
  const now = `# Changelog\n\n## 3\n\n### Upgrade steps\n\n- Rebuild.\n\n### Fixed\n\n- A bug.\n
## 2\n\n- A feature.\n\n### Upgrade Steps\n\n- Rebuild.\n- Rename\n  a key.\n`;
  assert.equal(
    newUpgradeSteps(before, now.replaceAll("\n", "\r\n")),
    "Upgrade steps for 2:\n- Rename\n  a key.\nUpgrade steps for 3:\n- Rebuild.",
  );
  assert.equal(newUpgradeSteps(now, now), "");
});

test("the include line goes once into the file that make reads, however that was saved", () => {
  assert.equal(addition("a:\r\n\tb", "line"), "\r\nline\r\n");
  assert.equal(addition("A = b \\\n", "line"), "\nline\n");
  assert.equal(addition("\uFEFFline # why\r\n", "line"), "");
  const root = write({ GNUmakefile: "# caf\xe9\n", Makefile: "other\n" });
  wireIn(root);
  assert.deepEqual(wireIn(root), []);
  assert.equal(read(root, "GNUmakefile"), "# caf\xe9\n-include .nightcrew/nightcrew.mk\n");
  assert.equal(read(root, "Makefile"), "other\n");
});

test("a project that has a tracker gets no example ticket", async () => {
  const onGitHub = commit(write({ a: "" }));
  git(onGitHub, "remote", "add", "origin", "https://github.com/acme/shop.git");
  for (const root of [onGitHub, commit(write({ "tickets/1-a.md": "# A\n" }))]) {
    await offerTickets(root);
    assert.ok(!fs.existsSync(join(root, "tickets/example.md")));
  }
});

test("the kit's own checkout, a shallow clone and a squashed mirror are not taken for a template", async () => {
  const marker = { "lib/install/template.ts": "" };
  const checkout = commit(write(marker, commit(smallKit({}))));
  git(scratch, "clone", "--depth=1", `file://${checkout}`, "shallow");
  const squashed = commit(smallKit(marker));
  git(squashed, "remote", "add", "origin", "git@example.com:acme/nightcrew.git");
  for (const root of [checkout, join(scratch, "shallow"), squashed]) assert.equal(await adoptTemplate(root), false);

  git(squashed, "remote", "remove", "origin");
  assert.equal(await adoptTemplate(squashed), true);
});
