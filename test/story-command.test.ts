import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import test from "node:test";
import { remoteOf } from "../lib/clone/address.ts";
import { takeSettings } from "../lib/clone/settings.ts";
import { unreadFolder } from "../lib/clone/unread.ts";
import { storyPages } from "../lib/record/story-report.ts";
import { openRun } from "../lib/run.ts";
import { addOwn } from "../lib/trackers/own.ts";
import { readStory } from "../scripts/story/input.ts";

async function project(t, files) {
  const root = mkdtempSync(join(tmpdir(), "nightcrew-story-"));
  t.after(() => rmSync(root, { recursive: true, force: true }));
  mkdirSync(join(root, "tickets"));
  for (const [name, text] of Object.entries(files)) writeFileSync(join(root, name), String(text));
  const script = "git init -q -b main && git add -A && git -c user.name=T -c user.email=t@example.com commit -qm Start";
  execFileSync("sh", ["-c", script], { cwd: root, env: { PATH: process.env.PATH, HOME: root } });
  return root;
}

async function settingsOfClone(t, files) {
  const root = await project(t, files);
  mkdirSync(unreadFolder(join(root, ".git")));
  await takeSettings((await openRun(root, { env: {} })).repo, "main");
  return (await openRun(root, { env: {} })).config;
}

test("an address is never an option or a command, and keeps no credential", () => {
  for (const typed of ["--upload-pack=x", "ext::sh -c x", "ext::x", "ssh://-oProxyCommand=x/a", "https://h/a?token=x"])
    assert.throws(() => remoteOf(typed), /REPO= takes/, typed);
  for (const typed of ["shop", "./a/b", "../b", "a/b/c"]) assert.equal(remoteOf(typed), undefined);
  const remote = remoteOf("https://me:p%40ss@git.example/acme/shop.git");
  assert.deepEqual([remote?.url, remote?.login?.password], ["https://git.example/acme/shop.git", "p@ss"]);
  assert.equal(remoteOf("git@git.example:acme/shop")?.folder, remote?.folder);
  assert.notEqual(remoteOf("git@other.example:acme/shop")?.folder, remote?.folder);
});

test("promise 2: a clone gives its gates and setup, and nothing that acts on the host", async (t) => {
  const config = await settingsOfClone(t, {
    "agent.config":
      "\uFEFFAGENT_ENV=HOME\r\nGATE_A='one\r\ntwo'\r\nagent_sandbox=none\r\nAGENT_SETUP=make\r\nAGENT_MAX_DAILY_USD=999",
  });
  assert.deepEqual(config.gates, [{ name: "a", command: "set -e\none\ntwo" }]);
  const { AGENT_SETUP, AGENT_ENV, AGENT_SANDBOX, AGENT_MAX_DAILY_USD } = config;
  assert.deepEqual([AGENT_SETUP, AGENT_ENV, AGENT_SANDBOX, AGENT_MAX_DAILY_USD], ["make", [], "auto", 50]);
});

test("a clone with no agent.config gets its stack's gates", async (t) => {
  const { gates } = await settingsOfClone(t, { "package.json": '{"scripts": {"test": "node --test"}}' });
  assert.match(gates[0]?.command ?? "", /^npm (run )?test/);
});

test("the kit's tickets have readable ids that no other ticket has", async (t) => {
  const root = await project(t, { "tickets/story-cafe.md": "# Theirs\nStatus: ready-for-agent" });
  const { repo, tracker } = await openRun(root, { env: {} });
  const add = (title) => addOwn(repo, { kind: "story", title, text: "Status: done" }, ["Story-Cafe"]);
  assert.deepEqual([await add("Café!"), await add("Café!")], ["story-cafe-2", "story-cafe-3"]);
  for (const title of ["12", "暗い"]) assert.match(await add(title), /^story-x\w{6}$/);
  const { tickets } = await tracker.list();
  assert.deepEqual(
    tickets.map(({ status }) => status),
    Array(5).fill("queued"),
  );
  const elsewhere = await openRun(root, { env: { AGENT_BASE: "next" } });
  assert.equal((await elsewhere.tracker.read("story-cafe-2"))?.status, "idle");
});

test("a story's size has a limit", async () => {
  await assert.rejects(readStory({ TITLE: "a", TEXT: "é".repeat(50_001) }), /over 100 KB/);
  await assert.rejects(readStory({ TITLE: "a".repeat(201), TEXT: "b" }), /over 200/);
});

test("a report says what is unmet, and an agent's words stay inside a fence", () => {
  const words = "```\n<img src=x>";
  const events = [
    { type: "started", step: "accept" },
    { type: "pass", step: "accept", outcome: "changes", summary: words, issues: [], followups: [] },
    { type: "checked", step: "accept", outcome: "changes", issues: [words], needsRepair: true },
  ];
  const { report, verdicts } = storyPages(
    "1",
    JSON.parse(JSON.stringify(events.map((it) => ({ ...it, ticket: "1" })))),
  );
  assert.ok(report?.includes(`## Still unmet\n\n\`\`\`\`\n- ${words}\n\`\`\`\``));
  assert.ok(verdicts?.includes(`\`\`\`\`\n${words}\n\`\`\`\``));
});
