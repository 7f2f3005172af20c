import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import test from "node:test";
import { loadConfig } from "../lib/config/config.ts";
import { findRoot, openRepo } from "../lib/git/repo.ts";
import { KIT } from "../lib/kit.ts";
import { controlsOf } from "../lib/landing/controls.ts";
import { ensureImage } from "../lib/sandboxes/image.ts";
import { imageParts } from "../lib/sandboxes/image-parts.ts";

const scratch = mkdtempSync(join(tmpdir(), "nightcrew-image-"));
test.after(() => rmSync(scratch, { recursive: true, force: true }));
Object.assign(process.env, { HOME: scratch, XDG_CONFIG_HOME: scratch, GIT_CONFIG_NOSYSTEM: "1" });

const { TEST_IMAGE } = process.env;
const EXTENDS = "ARG BASE_IMAGE\nFROM $BASE_IMAGE\n";
const output = (program, args, cwd?) => execFileSync(program, args, { cwd, encoding: "utf8", stdio: "pipe" }).trim();

async function project(files) {
  const root = mkdtempSync(join(scratch, "project-"));
  const git = (...args) => output("git", ["-c", "user.name=T", "-c", "user.email=t@example.com", ...args], root);
  const write = (more) => {
    for (const [path, text] of Object.entries(more)) {
      mkdirSync(dirname(join(root, path)), { recursive: true });
      writeFileSync(join(root, path), text);
    }
  };
  const commit = (more) => {
    write(more);
    git("add", "-A");
    git("commit", "-qm", "Change");
  };
  git("init", "-q", "-b", "main");
  commit(files);
  return { root, git, write, commit, repo: await openRepo(await findRoot(root), "main") };
}

async function contextOf({ root, repo }, AGENT_DOCKERFILE) {
  const folder = mkdtempSync(join(scratch, "context-"));
  await (await imageParts(loadConfig(root, { AGENT_DOCKERFILE }), [], repo)).at(-1).write(folder);
  return Object.fromEntries(readdirSync(folder).map((name) => [name, readFileSync(join(folder, name), "utf8")]));
}

test("promise 4: a project's Dockerfile sees its own folder as it is on the base, and nothing else", async () => {
  const it = await project({ "box/Dockerfile": EXTENDS, "box/a": "base", Dockerfile: EXTENDS, ".gitignore": ".env" });
  it.git("switch", "-qc", "agent/1");
  it.commit({ "box/Dockerfile": `${EXTENDS}RUN agent`, "box/a": "agent" });
  it.write({ "box/.env": "ignored", "box/untracked": "" });
  const before = it.git("status", "--porcelain");
  assert.deepEqual(await contextOf(it, "./box/Dockerfile"), { Dockerfile: EXTENDS, a: "base" });
  assert.deepEqual(await contextOf(it, "Dockerfile"), { Dockerfile: EXTENDS });
  assert.equal(it.git("status", "--porcelain"), before);
});

test("promise 4: all that a project's Dockerfile can read is held", async () => {
  const { root, repo } = await project({ "box/Dockerfile": EXTENDS });
  const held = async (AGENT_DOCKERFILE) => {
    const { kindOf } = await controlsOf({ repo, config: loadConfig(root, { AGENT_DOCKERFILE }) });
    return ["box/a", "Dockerfile", "src/a"].filter(kindOf);
  };
  assert.deepEqual(
    [await held("box/Dockerfile"), await held("Dockerfile"), await held("")],
    [["box/a"], ["Dockerfile"], []],
  );
});

test("a Dockerfile that is not committed, is a link, or does not extend the image is refused", async () => {
  const it = await project({ alone: "FROM scratch", real: EXTENDS });
  symlinkSync("real", join(it.root, "link"));
  it.commit({});
  it.write({ new: EXTENDS });
  for (const path of ["new", "link", "../outside", "."]) await assert.rejects(contextOf(it, path), /commit it/);
  await assert.rejects(contextOf(it, "alone"), /must extend the kit's image/);
});

test("Docker builds a toolchain and then the project's Dockerfile, again only when one changes", {
  skip: !TEST_IMAGE && "needs Docker and a test image from .ci/engines.sh",
}, async (t) => {
  const name = `parts-${process.pid}`;
  const docker = (...args) => output("docker", args);
  t.after(() =>
    docker(
      "rmi",
      ...docker("images", "--format", "{{.Repository}}:{{.Tag}}", `localhost/nightcrew-${name}*`).split("\n"),
    ),
  );
  // The engine has no network, so npm is a stand-in that installs a program which says what was asked for.
  const it = await project({
    "from/Dockerfile": `FROM ${TEST_IMAGE}\nCOPY npm /usr/local/bin/\nRUN chmod +x /usr/local/bin/npm`,
    "from/npm": '#!/bin/sh\nmkdir -p /opt/bun/bin && echo "echo $*" >/opt/bun/bin/bun && chmod +x /opt/bun/bin/bun',
    "box/Dockerfile": `${EXTENDS}COPY note /\nRUN bun >/var/tmp/asked`,
    "box/note": "one",
  });
  const from = `localhost/nightcrew-${name}-from:1`;
  docker("build", "-q", "-t", from, join(it.root, "from"));
  const config = loadConfig(it.root, {
    AGENT_IMAGE_FROM: from,
    AGENT_TOOLCHAINS: "bun@1.2",
    AGENT_DOCKERFILE: "box/Dockerfile",
  });
  const { repo } = it;
  const ensure = () => ensureImage("docker", { config, repo, project: name, signal: t.signal, packages: [] });

  const image = await ensure();
  assert.match(docker("run", "--rm", "--network", "none", image, "cat", "/var/tmp/asked", "/note"), /bun@1\.2\none$/);
  it.commit({ "source.js": "" });
  assert.equal(await ensure(), image);
  it.commit({ "box/note": "two" });
  assert.notEqual(await ensure(), image);
  it.commit({ "box/Dockerfile": `${EXTENDS}COPY missing /` });
  await assert.rejects(ensure(), /did not build/);
  await assert.rejects(ensure(), /did not build/);
});

test("a toolchain's download is used only if it matches its published checksum", {
  skip: process.platform !== "linux" && "needs sha256sum, as in an image",
}, () => {
  const folder = mkdtempSync(join(scratch, "download-"));
  const script = '. "$0"; download() { cp "$1" "$2"; }; verified "$@"; echo used';
  const fetch = (...args) => output("sh", ["-c", script, join(KIT, "docker/toolchains/_shared.sh"), ...args], folder);
  writeFileSync(join(folder, "tool"), "a program");
  const sum = createHash("sha256").update("a program").digest("hex");
  assert.throws(() => fetch("tool", "got"), /published checksum/);
  for (const published of [sum, `${sum} *./tool\n`]) {
    writeFileSync(join(folder, "tool.sha256"), published);
    assert.equal(fetch("tool", "got"), "used");
  }
  assert.equal(fetch("tool", "got", sum), "used");
  assert.throws(() => fetch("tool", "got", ""), /published checksum/);
  writeFileSync(join(folder, "tool"), "another program");
  assert.throws(() => fetch("tool", "got"), /published checksum/);
});
