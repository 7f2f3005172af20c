import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import {
  copyFileSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import test from "node:test";
import { parse } from "yaml";
import { loadConfig } from "../lib/config/config.ts";
import { KIT, kitFile } from "../lib/kit.ts";
import { writeDocs } from "../lib/setup/docs.ts";
import { fileTracker, hasTicketFiles } from "../lib/trackers/files.ts";

function folder(t, files = {}) {
  const root = mkdtempSync(join(tmpdir(), "templates "));
  t.after(() => rmSync(root, { recursive: true }));
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), text);
  }
  return root;
}

async function write(t, root) {
  const { mock } = t.mock.method(process.stdout, "write", () => true);
  const written = writeDocs(root);
  mock.restore();
  await written;
  return mock.calls.map((call) => call.arguments[0]).join("");
}

const read = (root, path) => readFileSync(join(root, path), "utf8");

test("the templates add no ticket, queue nothing, name no owner, and are written once", async (t) => {
  const root = folder(t);
  assert.match(await write(t, root), /wrote +\.agents\/skills\/nightcrew\/SKILL\.md/);
  const config = loadConfig(root, {});
  assert.match(read(root, config.AGENT_RULES), /Decision records/);
  assert.equal(hasTicketFiles(root, config), false);
  const { tickets, problems } = await fileTracker(root, config).list();
  assert.deepEqual([tickets, problems], [[], []]);
  assert.deepEqual(Object.keys(parse(read(root, ".github/ISSUE_TEMPLATE/ticket.md").split("---")[1])), [
    "name",
    "about",
  ]);
  assert.doesNotMatch(read(root, ".github/CODEOWNERS"), /^[^#\n]/m);
  assert.doesNotMatch(await write(t, root), /^(wrote|set) /m);

  copyFileSync(join(root, "tickets/_template.md"), join(root, "tickets/1-first.md"));
  const [copy] = (await fileTracker(root, config).list()).tickets;
  assert.deepEqual([copy.status, copy.blockers], ["idle", []]);
});

test("nothing of the user's is overwritten, hidden or written through", async (t) => {
  const theirs = {
    "Agents.MD": "a",
    "Docs/PULL_REQUEST_TEMPLATE.md": "b",
    CODEOWNERS: "c",
    ".github/security.md": "d",
    ops: "e",
  };
  const [root, outside] = [folder(t, theirs), folder(t)];
  symlinkSync(join(outside, "gone"), join(root, "CLAUDE.md"));
  symlinkSync(outside, join(root, ".claude"));
  assert.match(await write(t, root), /left +Agents\.MD/);
  for (const [path, text] of Object.entries(theirs)) assert.equal(read(root, path), text);
  assert.deepEqual(readdirSync(outside), []);
  assert.deepEqual(readdirSync(join(root, ".github")).sort(), ["ISSUE_TEMPLATE", "security.md"]);
  assert.deepEqual(
    readdirSync(root).filter((name) => /^(AGENTS\.md|docs|SECURITY\.md)$/.test(name)),
    [],
  );
  assert.equal(loadConfig(root, {}).AGENT_RULES, "Docs/agent-rules.md");
});

test("AGENT_RULES is set only where it is unset, and the rest of the file stays", async (t) => {
  const set = "AGENT_RULES=docs/agent-rules.md";
  for (const [before, after] of [
    ["\uFEFFGATE_A=x\r\n#AGENT_RULES=\r\n", `\uFEFFGATE_A=x\r\n${set}\r\n`],
    ["# AGENT_RULES=old\nagent_rules =\n", `# AGENT_RULES=old\n${set}\n`],
    ["GATE_A=x", `GATE_A=x\n${set}\n`],
    ["AGENT_RULES=mine.md\n", "AGENT_RULES=mine.md\n"],
  ]) {
    const root = folder(t, { "agent.config": before });
    await write(t, root);
    assert.equal(read(root, "agent.config"), after);
  }
  const root = folder(t, { "agent.config.local": "AGENT_RULES=mine.md" });
  await write(t, root);
  assert.equal(existsSync(join(root, "agent.config")), false);
});

test("the skill and the bootstrap prompt name only commands that exist", () => {
  const text = ["skill/SKILL.md", "docs/bootstrap-prompt.md"].map((file) => kitFile(`templates/docs/${file}`)).join();
  const targets = [...text.matchAll(/`make (?!agent-help)([a-z][a-z-]+)/g)].map(([, target]) => target);
  assert.ok(targets.length > 10);
  assert.deepEqual(
    targets.filter((target) => !kitFile("Makefile").includes(`\n${target}:`)),
    [],
  );
});

const skip = spawnSync("systemd-analyze", ["--version"]).error && "needs systemd-analyze";
test("systemd accepts the unit for a path with a space", { skip }, (t) => {
  const root = folder(t);
  const unit = join(root, "nightcrew@srv-my\\x20shop.service");
  copyFileSync(join(KIT, "templates/docs/ops/nightcrew@.service"), join(root, "nightcrew@.service"));
  const env = { PATH: process.env.PATH, HOME: root, XDG_RUNTIME_DIR: root, SYSTEMD_LOG_LEVEL: "debug" };
  const { status, stdout, stderr } = spawnSync("systemd-analyze", ["--user", "verify", unit], {
    env,
    encoding: "utf8",
  });
  assert.equal(status, 0, stderr);
  assert.doesNotMatch(stderr, /nightcrew@\.service:\d/);
  assert.match(stdout, /WorkingDirectory: \/srv\/my shop\n/);
});
