// What waits for a person and what does not, on one real repository.

import assert from "node:assert/strict";
import { test } from "node:test";
import { changes } from "../lib/git/changes.ts";
import { literal, matcher } from "../lib/globs.ts";
import { controlsOf, programsIn } from "../lib/landing/controls.ts";
import { holdsOn } from "../lib/landing/holds.ts";
import { type Files, Repository } from "./support/repository.ts";

const manifest = (more: object = {}): string =>
  JSON.stringify({ scripts: { test: "jest" }, workspaces: ["packages/a"], ...more });
const TEST = Array.from({ length: 20 }, (_, i) => `assert(cart(${i}));\n`).join("");
const HOOK = "def pytest_configure(config):\n    pass\n";
const PYPROJECT = '[project]\ndependencies = []\n[tool.pytest.ini_options]\naddopts = "-q"\n';

const project = new Repository({
  "agent.config": "GATE_TEST=npm test && bash tools/check.sh src\nAGENT_RUNTIME=tools/agent.sh\nAGENT_RULES=RULES.md\n",
  "tools/agent.sh": "",
  "tools/check.sh": "true",
  Makefile: "test:\n\tjest\n",
  "package.json": manifest(),
  "pnpm-workspace.yaml": "packages: [a, b]",
  "packages/a/package.json": manifest(),
  "py/pyproject.toml": PYPROJECT,
  "py/conftest.py": HOOK,
  "rs/Cargo.toml": '[dependencies]\n[lints.rust]\nunused = "deny"\n',
  "src/cart.js": "cart",
  "src/alias.js": { link: "cart.js" },
  "src/GEMINI.md": { link: "../docs/guide.md" },
  "tools/pre-commit": "",
  ".git/hooks/pre-commit": { link: "../../tools/pre-commit" },
  "test/cart.test.js": TEST,
  "test/data.json": "{}",
  "tickets/1-work.md": "# Work",
});
project.git("config", "core.hooksPath", "tools/hooks");
project.git("config", "include.path", "../tools/git-settings");
const run = await project.open();
const controls = await controlsOf(run);

async function holds(files: Files, using = controls, from = "main"): Promise<string[]> {
  const tip = project.branch("work", files, from);
  return holdsOn(run.repo, using, "main", tip, await changes(run.repo, "main", tip));
}

async function assertAllHeld(paths: string[]): Promise<void> {
  const reasons = await holds(Object.fromEntries(paths.map((path) => [path, "changed"])));
  assert.deepEqual(reasons.map((reason) => reason.replace(/ \([^(]*\)$/, "")).sort(), paths.sort());
}

test("promise 4: the kit, its settings and each kind of control are held", () =>
  assertAllHeld(
    `agent.config agent.config.local .nightcrew/lib/run.ts tools/agent.sh tools/agent.ts RULES.md tools/check.sh
    .github/workflows/ci.yml .gitlab-ci.yml .husky/pre-commit lefthook.yml tools/hooks/pre-push tools/git-settings
    Makefile GNUmakefile src/rules.mk justfile jest.config.js .eslintrc.json src/tsconfig.json pytest.ini biome.json
    CLAUDE.md src/AGENTS.md CLAUDE.local.md .claude/settings.json .mcp.json .envrc .vscode/tasks.json mise.toml .npmrc
    .cargo/config.toml node_modules/.bin/jest tickets/1-work.md tickets/2-new.md .gitmodules src/.gitattributes`.split(
      /\s+/,
    ),
  ));

test("promise 4: no spelling hides a control", () =>
  assertAllHeld([
    "a\nb/Makefile",
    ".github/workflows/a\n.yml",
    "a\u2028b/.envrc",
    'a "b"\\c/.envrc',
    "-rf/.envrc",
    ".hidden/.envrc",
    "MAKEFILE",
    "Agent.Config",
    ".GitHub/x",
    "Tickets/3.MD",
    "TOOLS/check.sh",
    ".hu\u017fky/pre-commit",
    ".env\u200crc",
    "package.j\u017fon",
  ]));

test("promise 4: a control is found among megabytes of paths", async () => {
  const many = Array.from({ length: 8000 }, (_, i) => [`data/${i % 90}/${"é".repeat(120)}${i}`, ""]);
  assert.deepEqual(await holds({ ...Object.fromEntries(many), "z/Makefile": "" }), [
    "z/Makefile (a Makefile or the like)",
  ]);
});

const HELD: [string, Files, RegExp][] = [
  ["a control renamed away", { Makefile: null, "notes.txt": "test:\n\tjest\n" }, /^Makefile/],
  ["the file that a control links to", { "docs/guide.md": "x" }, /links to it/],
  ["the file that a hook links to", { "tools/pre-commit": "x" }, /links to it/],
  ["a changed script", { "package.json": manifest({ scripts: { test: "true" } }) }, /its scripts/],
  ["test settings in a manifest", { "package.json": manifest({ jest: { testMatch: [] } }) }, /its jest/],
  ["a package that leaves the workspace", { "package.json": manifest({ workspaces: [] }) }, /its workspaces/],
  ["a package that leaves pnpm's workspace", { "pnpm-workspace.yaml": "packages: [a]" }, /its packages/],
  ["a deleted manifest", { "packages/a/package.json": null }, /its scripts/],
  ["a manifest made a link", { "package.json": { link: "src/cart.js" } }, /cannot be parsed/],
  ["a manifest's twin in another case", { "Package.json": manifest() }, /its scripts/],
  ["a package's twin in another case", { "packages/A/package.json": manifest() }, /its scripts/],
  ["pytest options", { "py/pyproject.toml": PYPROJECT.replace("-q", "--co") }, /tool.pytest/],
  ["a new manifest with settings for old code", { "pyproject.toml": PYPROJECT }, /tool.pytest/],
  ["Cargo's lints", { "rs/Cargo.toml": "[dependencies]\n" }, /its lints/],
  ["a pytest hook", { "py/conftest.py": `${HOOK}\n# why\n    skip()\n` }, /pytest hooks/],
  ["a deleted test", { "test/cart.test.js": null }, /a deleted test/],
  ["a test renamed so as not to run", { "test/cart.test.js": null, "test/cart.js": TEST }, /a deleted test/],
  ["a test given another extension", { "test/cart.test.js": null, "test/cart.test.js.off": TEST }, /a deleted test/],
  ["an absolute link", { link: { link: "/somewhere" } }, /leaves the repository/],
  ["a link that climbs out", { "src/link": { link: "../../x" } }, /leaves the repository/],
  ["a link that climbs through another", { "src/up": { link: ".." }, out: { link: "src/up/.." } }, /^out .*leaves/],
  ["a link into .git", { link: { link: ".GIT/hooks" } }, /leaves the repository/],
  ["a submodule pointer", { vendor: { gitlink: "1".repeat(40) } }, /submodule pointer/],
];
for (const [name, files, reason] of HELD)
  test(`promise 4: held: ${name}`, async () => assert.match((await holds(files)).join("\n"), reason));

const ORDINARY: Record<string, Files> = {
  "code and docs": { "src/cart.js": null, "src/latest.js": "", "README.md": "", ".env.example": "", "src/make.js": "" },
  "a new dependency": {
    "package.json": manifest({ version: "2.0.0", dependencies: { left: "1" } }),
    "package-lock.json": "{}",
    "py/pyproject.toml": PYPROJECT.replace("[]", '["left"]'),
    "rs/Cargo.toml": '[dependencies]\nleft = "1"\n[lints.rust]\nunused = "deny"\n',
  },
  "a reformatted manifest": { "package.json": `\ufeff${JSON.stringify(JSON.parse(manifest()), null, 4)}\r\n` },
  "an edited test, and deleted test data": { "test/cart.test.js": "new", "test/data.json": null },
  "a moved and edited test": { "test/cart.test.js": null, "src/new\nline.spec.js": `${TEST}more\n` },
  "a new package": {
    "package.json": manifest({ workspaces: ["packages/a", "packages/b"] }),
    "pnpm-workspace.yaml": "packages: [a, b, c]",
    "packages/b/package.json": manifest({ jest: {} }),
    "packages/b/tsconfig.json": "{}",
    "packages/c/pyproject.toml": PYPROJECT,
  },
  "an old folder made a package": { "src/package.json": manifest() },
  "a pytest fixture": { "py/conftest.py": `${HOOK}\n# A cart.\n@pytest.fixture\ndef cart():\n    return 1\n` },
  "a link within the repository": { "src/link": { link: "../test/data.json" } },
};
for (const [name, files] of Object.entries(ORDINARY))
  test(`not held: ${name}`, async () => assert.deepEqual(await holds(files), []));

test("a file over 50 MB is held, even if a later commit deletes it", async () => {
  assert.deepEqual(await holds({ big: "x".repeat(50 * 1024 * 1024 + 1) }), ["big (larger than 50 MB)"]);
  const reasons = await holds({ big: null, small: "" }, controls, project.git("rev-parse", "work"));
  assert.match(reasons.join(), /50 MB in the branch's history/);
});

test("AGENT_PROTECTED holds more paths", async () => {
  const more = await controlsOf(
    await project.open({ AGENT_PROTECTED: "migrations/ *.{sql,pem} app/(admin) /app/[id]/" }),
  );
  const paths = ["a.SQL", "app/(admin)/page.js", "app/[id]/page.js", "db/migrations/1.js"];
  assert.deepEqual(
    await holds(Object.fromEntries([...paths, "app/admin/page.js"].map((path) => [path, ""])), more),
    paths.map((path) => `${path} (listed in AGENT_PROTECTED)`),
  );
});

test("promise 4: AGENT_UNPROTECTED releases paths, but never the kit or its settings", async () => {
  const fewer = await controlsOf(await project.open({ AGENT_UNPROTECTED: "**" }));
  const kit = [".nightcrew/Makefile", "RULES.md", "agent.config", "tools/agent.sh"];
  assert.deepEqual(
    await holds(
      { Makefile: "", "test/cart.test.js": null, ...Object.fromEntries(kit.map((path) => [path, "x"])) },
      fewer,
    ),
    kit.map((path) => `${path} (the kit or its settings)`),
  );
});

test("a literal pattern matches its own path and no other", () => {
  for (const path of ["a (1)/b", "[x]/*", "{a,b}", "!a|b+@$^", 'a"b"', "Cafe\u0301/x?"]) {
    const matches = matcher([literal(path)]);
    assert.deepEqual(
      [path, `${path}/x`, `x/${path}`, "x/x", "a"].map(matches),
      [true, true, false, false, false],
      path,
    );
  }
});

test("the scripts that a gate starts are told from the files that it reads", () => {
  const found = programsIn("CI=1 ./check && eslint src; sh -e ci/test.sh | npx tsx tools/sum.ts");
  assert.deepEqual(found, ["check", "eslint", "ci/test.sh", "tools/sum.ts"]);
});
