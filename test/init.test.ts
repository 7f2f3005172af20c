import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { chmodSync, mkdirSync, mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import test from "node:test";
import { parse } from "dotenv";
import { loadConfig } from "../lib/config/config.ts";
import { SCHEMA } from "../lib/config/schema.ts";
import { matcher } from "../lib/globs.ts";
import { toolchainsOf } from "../lib/sandboxes/image-parts.ts";
import { addonNames, gatesOf, loadAddon, ticketOf, withAddon } from "../lib/setup/addon.ts";
import { settingsIn } from "../lib/setup/config-text.ts";
import { storeSecret } from "../lib/setup/credential.ts";
import { detect } from "../lib/setup/detect.ts";
import { writeConfig } from "../lib/setup/project.ts";

const scratch = mkdtempSync(join(tmpdir(), "nightcrew-init-"));
test.after(() => rmSync(scratch, { recursive: true, force: true }));
Object.assign(process.env, { HOME: scratch, XDG_CONFIG_HOME: scratch, GIT_CONFIG_NOSYSTEM: "1" });

const textOf = (file) => (typeof file === "string" ? file : JSON.stringify(file));
const found = (files) => detect({ paths: Object.keys(files), text: (path) => textOf(files[path] ?? "") });
const git = (cwd, ...args) =>
  execFileSync("git", ["-c", "user.name=T", "-c", "user.email=t@example.com", ...args], { cwd, stdio: "pipe" });
const configOf = (root) => readFileSync(join(root, "agent.config"), "utf8");

function project(files) {
  const root = mkdtempSync(join(scratch, "project-"));
  for (const [path, file] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), textOf(file));
  }
  git(root, "init", "-q");
  git(root, "add", "-A");
  return root;
}

const tested = { scripts: { test: "node --test" } };
const npm = (manifest, more = {}) => ({ "package.json": manifest, "package-lock.json": "", ...more });
const pytest = { "tests/test_a.py": "def test_a(): pass" };
const unittest = "class A(unittest.TestCase): pass";

// Each is a project, its setup, its test gate and its toolchains.
const STACKS = {
  npm: [npm(tested), "npm ci", "npm test", undefined],
  "npm with no lockfile": [{ "package.json": tested }, "npm install --no-package-lock", "npm test", undefined],
  "npm workspaces": [
    npm({ workspaces: ["p/*"] }, { "p/a/package.json": tested }),
    "npm ci",
    "npm run test --workspaces --if-present",
    undefined,
  ],
  "pnpm, named beside a stale lockfile": [
    npm({ ...tested, packageManager: "pnpm@9.0.0" }, { "pnpm-lock.yaml": "" }),
    "pnpm install --frozen-lockfile",
    "pnpm test",
    "pnpm@9.0.0",
  ],
  "Yarn 1": [{ "package.json": tested, "yarn.lock": "" }, "yarn install --frozen-lockfile", "yarn test", "yarn"],
  "Yarn 4": [
    { "package.json": tested, "yarn.lock": "__metadata:\n" },
    "yarn install --immutable",
    "yarn test",
    "yarn@4",
  ],
  Bun: [{ "package.json": {}, "bun.lock": "", "a.test.ts": "" }, "bun install --frozen-lockfile", "bun test", "bun"],
  uv: [
    {
      "pyproject.toml": '[dependency-groups]\ntest = ["pytest"]',
      "uv.lock": "",
      ".python-version": "3.13\n",
      ...pytest,
    },
    "uv sync --locked --group test",
    "uv run python -m pytest",
    "python@3.13 uv",
  ],
  Poetry: [
    { "pyproject.toml": '[tool.poetry.group.dev.dependencies]\npytest = "*"', ...pytest },
    "poetry install --no-interaction",
    "poetry run python -m pytest",
    "python poetry",
  ],
  "pip, with pytest undeclared": [
    { "requirements.txt": "flask", ...pytest },
    "python3 -m venv .venv && .venv/bin/python -m pip install -r requirements.txt pytest",
    ".venv/bin/python -m pytest",
    "python",
  ],
  "a pip package": [
    {
      "pyproject.toml": '[project]\nrequires-python = ">=3.12"\n[project.optional-dependencies]\ntest = []\ngpu = []',
      "tests/test_a.py": unittest,
    },
    "python3 -m venv .venv && .venv/bin/python -m pip install -e '.[test]'",
    ".venv/bin/python -m unittest discover -s tests",
    "python@3.12",
  ],
  Bundler: [
    { Gemfile: "", ".ruby-version": "ruby-3.3.6", "spec/a_spec.rb": "" },
    "bundle config set --global path ~/.gems && bundle install",
    "bundle exec rspec",
    "ruby@3.3.6",
  ],
  Go: [{ "go.mod": "", "a_test.go": "" }, "go mod download", "go test ./...", "go"],
  "a Rust workspace": [
    { "Cargo.toml": "", "Cargo.lock": "", "a/Cargo.toml": "", "a/src/lib.rs": "#[test]" },
    "cargo fetch --locked",
    "cargo test --workspace --locked",
    "rust",
  ],
  ".NET": [
    { "My App.sln": "", "tests/A/A.csproj": "<T>net8.0</T> xunit" },
    "dotnet restore './My App.sln'",
    "dotnet test './My App.sln' --no-restore",
    "dotnet@8.0",
  ],
};

for (const [name, [files, ...expected]] of Object.entries(STACKS)) {
  test(`${name} is found, and its settings load as they were written`, async () => {
    const { settings } = found(files);
    assert.deepEqual([settings.AGENT_SETUP, settings.GATE_TEST, settings.AGENT_TOOLCHAINS], expected);
    const root = project(files);
    await writeConfig(root);
    assert.deepEqual(Object.fromEntries(settingsIn(root, "agent.config")), settings);
    toolchainsOf(loadConfig(root, {}));
  });
}

test("a placeholder or a watcher is never the test gate", () => {
  const gate = (scripts) => found(npm({ scripts })).settings.GATE_TEST;
  assert.equal(gate({ test: 'echo "Error: no test specified" && exit 1' }), undefined);
  assert.equal(gate({ test: "echo ok" }), undefined);
  assert.equal(gate({ test: "nodemon --exec mocha" }), undefined);
  assert.equal(gate({ test: "tsc && jest --watch" }), undefined);
  assert.equal(gate({ test: "jest --watchAll --coverage" }), "npx jest --coverage");
  assert.equal(gate({ test: "vitest watch" }), "npx vitest run");
  assert.equal(gate({ test: "mocha -w", "test:ci": "mocha" }), "npm run test:ci");
  assert.equal(gate({ test: "jest --watchAll=false -w 2" }), "npm test");
  assert.deepEqual(found(npm({})).suggestions, ["GATE_TEST=npm test"]);
});

test("unittest is chosen only where it would find every test", () => {
  const gate = (files) => found({ "requirements.txt": "", ...files }).settings.GATE_TEST;
  assert.match(gate({ "t/test_a.py": unittest, "t/__init__.py": "" }), /unittest discover -s t -t \.$/);
  assert.match(gate({ "t/test_a.py": unittest, "t/deep/test_b.py": unittest }), /pytest$/);
  assert.match(gate({ "t/test_a.py": unittest, "t/test_b.py": "def test_b(): pass" }), /pytest$/);
});

test("promise 1: AGENT_SETUP_INPUTS is set only where setup cannot depend on the source", () => {
  const inputs = (files) => found(files).settings.AGENT_SETUP_INPUTS;
  assert.equal(inputs(npm(tested)), "/package.json /package-lock.json");
  assert.equal(inputs({ "requirements.txt": "a==1 # see x/y\n--hash=sha256:1" }), "/requirements.txt");
  assert.ok(inputs({ "pyproject.toml": "[project]", "uv.lock": "" }));
  for (const files of [
    npm({ scripts: { prepare: "tsc" } }),
    npm({ dependencies: { a: "file:../a" } }),
    npm({ devDependencies: { a: "./a" } }),
    npm({ dependencies: { "@prisma/client": "6" } }),
    npm({}, { "binding.gyp": "" }),
    npm({ workspaces: ["a"] }, { "a/package.json": { scripts: { postinstall: "make" } } }),
    npm(tested, { "api/setup.py": "" }),
    ...[".", "-e .", "libs/a", "a @ file:///a", "-r other.txt", "a.whl"].map((line) => ({ "requirements.txt": line })),
    { "pyproject.toml": "[build-system]", "uv.lock": "" },
    { "pyproject.toml": '[tool.uv.sources]\na = { path = "a" }', "uv.lock": "" },
    { "pyproject.toml": "[tool.poetry]" },
    { Gemfile: "gemspec" },
    { "a.csproj": "" },
  ])
    assert.equal(inputs(files), undefined, JSON.stringify(files));
});

test("several stacks each run in their own folder, and examples and the kit are no stacks", async () => {
  const root = project({
    "front end/package.json": `\uFEFF${JSON.stringify(tested)}\r\n`,
    "front end/package-lock.json": "",
    "front end/.nvmrc": "v24.1.0\r\n",
    "backend/go.mod": "",
    "examples/a/package.json": tested,
    ".nightcrew/package.json": tested,
    "$(touch x)/go.mod": "",
  });
  assert.match(await writeConfig(root), /no tests.*\n {2}GATE_BACKEND_TEST=\(cd backend && go test/);
  const config = loadConfig(root, {});
  assert.deepEqual(config.gates, [
    { name: "front_end_test", command: "(cd 'front end' && npm test)" },
    { name: "backend_vet", command: "(cd backend && go vet ./...)" },
  ]);
  assert.equal(config.AGENT_SETUP, "(cd 'front end' && npm ci) && (cd backend && go mod download)");
  assert.equal(config.AGENT_IMAGE_FROM, "docker.io/library/node:24-bookworm");
  assert.deepEqual(["front end/package-lock.json", "package-lock.json"].map(matcher(config.AGENT_GENERATED)), [
    true,
    false,
  ]);
});

test("a manifest of any shape is no error", () => {
  for (const text of ["", "null", "[1]", "{", '{"scripts": 1, "packageManager": 2, "dependencies": null}'])
    assert.equal(found({ "package.json": text, "pyproject.toml": text }).stacks.length, 2);
});

test("a new agent.config names every setting, and sets none of the kit's own", async () => {
  const root = project({});
  assert.match(await writeConfig(root), /GATE_TEST=make test/);
  assert.equal(settingsIn(root, "agent.config").size, 0);
  assert.doesNotMatch(configOf(root), /kit's own,|biome/);
  assert.deepEqual(
    Object.keys(SCHEMA).filter((key) => !configOf(root).includes(`#${key}=`)),
    [],
  );
});

test("promise 5: the user's lines stay, and nothing is guessed that hangs on one of them", async () => {
  const own = "\uFEFF# mine\r\ngate_all = make check\r\nAGENT_SETUP=make deps";
  const root = project(npm(tested, { "agent.config": own }));
  await writeConfig(root);
  const filled = `${own}\r\nAGENT_GENERATED=/package-lock.json\r\nAGENT_REGENERATE=npm install --package-lock-only --ignore-scripts\r\n`;
  assert.equal(configOf(root), filled);
  assert.match(await writeConfig(root), /left as it was/);
  assert.equal(configOf(root), filled);

  writeFileSync(join(root, "agent.config"), "GATE_A='open");
  await assert.rejects(writeConfig(root), /agent.config:1/);
  assert.equal(configOf(root), "GATE_A='open");
});

test("an untracked lockfile is not counted on", async () => {
  const root = project({ "package.json": tested });
  writeFileSync(join(root, "package-lock.json"), "{}");
  assert.match(await writeConfig(root), /AGENT_SETUP=npm install/);
});

test("a stored credential is private, and the other lines stay", () => {
  const file = join(project({ "nightcrew/.env": "# mine\nA=1\nKEY=" }), "nightcrew/.env");
  chmodSync(file, 0o644);
  storeSecret(file, "KEY", "made-up");
  assert.match(readFileSync(file, "utf8"), /^# mine\nA=1\n/);
  assert.deepEqual(parse(readFileSync(file)), { A: "1", KEY: "made-up" });
  assert.deepEqual(
    [file, dirname(file)].map((path) => statSync(path).mode & 0o777),
    [0o600, 0o700],
  );
});

test("a bad toolchain, add-on or folder is named", () => {
  assert.throws(() => toolchainsOf({ AGENT_TOOLCHAINS: ["pyton"] }), /no toolchain pyton \(did you mean python\?\)/);
  assert.throws(() => toolchainsOf({ AGENT_TOOLCHAINS: ["go@$(id)"] }), /numbers and dots/);
  assert.throws(() => loadAddon("../nextjs"), /no add-on/);
  for (const folder of ["..", "/a", "a b", ".git", "-a"])
    assert.throws(() => loadAddon("nextjs", folder), /FOLDER must/);
});

for (const name of addonNames()) {
  test(`promise 1: ${name}'s gates pass until its folder exists, and still run once that is deleted`, () => {
    const addon = loadAddon(name);
    const root = project({ "agent.config": "AGENT_SETUP=cd . # mine\r\n", "bin/.keep": "" });
    const apply = () => withAddon(configOf(root), settingsIn(root, "agent.config"), addon).text;
    writeFileSync(join(root, "agent.config"), apply());
    assert.equal(apply(), configOf(root));
    assert.match(configOf(root), /cd \. # mine\r\n/);
    assert.doesNotMatch(ticketOf(addon) + addon.rules, /\{\{/);
    const config = loadConfig(root, {});
    assert.equal(toolchainsOf(config).length, addon.toolchains.length);

    for (const tool of ["npm", "npx", "uv", "cargo", "gradle"])
      writeFileSync(join(root, "bin", tool), "#!/bin/sh\nexit 7\n", { mode: 0o755 });
    const env = { PATH: `${root}/bin:${process.env.PATH}` };
    const codeOf = (command) => spawnSync("bash", ["--norc", "-c", command], { cwd: root, env }).status;
    const codes = () => config.gates.map(({ command }) => codeOf(command));
    const all = (code) => Object.keys(gatesOf(addon)).map(() => code);
    git(root, "commit", "-qm", "Start");
    assert.deepEqual([codeOf(config.AGENT_SETUP), codes()], [0, all(0)]);
    mkdirSync(join(root, addon.folder));
    writeFileSync(join(root, addon.folder, "a"), "");
    assert.deepEqual(codes(), all(7));
    git(root, "add", "-A");
    git(root, "commit", "-qm", "Scaffold");
    git(root, "rm", "-qr", addon.folder);
    git(root, "commit", "-qm", "Delete");
    assert.deepEqual(codes(), all(1));
  });
}

test("a setup in quotes is left for the user to extend", () => {
  const text = 'AGENT_SETUP="make a\nmake b"\n';
  const result = withAddon(text, settingsIn(project({ "agent.config": text }), "agent.config"), loadAddon("nextjs"));
  assert.ok(result.text.startsWith(text));
  assert.match(result.byHand[0], /AGENT_SETUP: if \[ -e web \]/);
});
