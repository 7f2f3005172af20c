// The daily log, the progress log and the docs gate, on real git. A function stands in for the gates.

import assert from "node:assert/strict";
import { mkdirSync, readdirSync, readFileSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { dayOf } from "../lib/clock.ts";
import { guard } from "../lib/config/secrets.ts";
import { hold } from "../lib/hold.ts";
import { closeLanded } from "../lib/landing/close.ts";
import { Lander } from "../lib/landing/lander.ts";
import { localPorts } from "../lib/landing/local.ts";
import { docsGate, liftDocsReds } from "../lib/record/docs-gate.ts";
import { addition, entryOf } from "../lib/record/markdown.ts";
import { checkedLog } from "../lib/record/progress-log.ts";
import type { Run } from "../lib/run.ts";
import { readQueue } from "../lib/tickets.ts";
import { type Files, Repository } from "./support/repository.ts";

const SECRET = "made-up-key-0123456789";
guard(SECRET);

const LOG = "logs/progress.md";
const ON = { AGENT_PROGRESS_LOG: LOG };
const PASS = { type: "pass", outcome: "done", commit: "", summary: "", issues: [], changelog: [], followups: [] };
const pass = (run: Run, ticket: string, more: object = {}): void =>
  run.journal.append({ ...PASS, ticket, step: "implement", ...more } as never);

/** Ticket n's branch holds the nth set of files. */
class Project extends Repository {
  readonly gated: string[] = [];

  constructor(work: Files[], files: Files = {}) {
    super({ ".gitignore": "tickets\n", ...files });
    for (const [i, edits] of work.entries()) {
      this.write({ [`tickets/${i + 1}-work.md`]: `---\ntitle: Work\nstatus: ready-for-agent\n---\nDo ${i + 1}.\n` });
      this.branch(`agent/${i + 1}`, edits);
    }
  }

  read = (path: string): string => readFileSync(join(this.root, path), "utf8");
  logged = (commit: string = "main"): string =>
    this.git("show", `${commit}:${LOG}`)
      .match(/(?<=^## Ticket )\d+/gm)
      ?.join(" ") ?? "";

  async land(run: Run, ids: string, byHand: boolean = false): Promise<string[]> {
    const gates = async (_: Run, commit: string) => void this.gated.push(this.git("rev-parse", `${commit}^{tree}`));
    const lander = new Lander(localPorts(run, gates, gates));
    const tickets = (await run.tracker.list()).tickets.filter(({ id }) => ids.includes(id));
    return Promise.all(
      tickets.map(async (ticket) => {
        const tip = this.git("rev-parse", `agent/${ticket.id}`);
        const outcome = await lander.land({ run, ticket, tip, byHand });
        if (outcome.kind === "landed" && !run.dryRun) await closeLanded(run, ticket, outcome.commit, tip);
        if (outcome.kind === "red") run.journal.append({ type: "red", ticket: ticket.id, ...outcome });
        return outcome.kind;
      }),
    );
  }
}

test("promise 1: each landing of a batch adds its own entry to the gated tree, whatever agents did to the log", async () => {
  const old = "\uFEFF# Log\r\n\r\nNo last newline";
  const project = new Project([{ a: "", [LOG]: "forged" }, { b: "", [LOG]: null }, { c: "" }], { [LOG]: old });
  const run = await project.open({ ...ON, AGENT_MERGE: "squash" });
  pass(run, "1", { output: { what: "First.", how: "Neatly.", why: "Old." } });
  pass(run, "1", { step: "repair", output: { what: 7, why: "It helps." } });
  pass(run, "1", { step: "review", output: { what: "A judge's." } });
  pass(run, "2", { summary: "Summed up." });
  assert.deepEqual(await project.land(run, "123"), ["landed", "landed", "landed"]);

  assert.deepEqual(project.gated, [project.git("rev-parse", "main^{tree}")]);
  assert.deepEqual(["main~2", "main~1", "main"].map(project.logged), ["1", "1 2", "1 2 3"]);
  const entry = (id: number, what: string, how = "In these commits: Work", why = `Ticket ${id} asked for it.`) =>
    [`## Ticket ${id}: Work`, dayOf(new Date()), `**What:** ${what}`, `**How:** ${how}`, `**Why:** ${why}`].join(
      "\r\n\r\n",
    );
  const entries = [entry(1, "First.", "Neatly.", "It helps."), entry(2, "Summed up."), entry(3, "Work")];
  assert.equal(project.read(LOG), `${[old, ...entries].join("\r\n\r\n")}\r\n`);
});

test("work that is stacked again on another day gives the same tree", async (t) => {
  const project = new Project([{ a: "" }]);
  const run = await project.open(ON);
  pass(run, "1");
  await project.land({ ...run, dryRun: true }, "1");
  t.mock.timers.enable({ apis: ["Date"], now: Date.now() + 3 * 86_400_000 });
  await project.land(run, "1");
  assert.deepEqual([project.gated[1], project.logged()], [project.gated[0], "1"]);
});

test("promise 5: whatever the user has in the log's place stays, tickets land, and their entries follow once", async () => {
  const project = new Project([{ a: "" }, { b: "" }, { c: "" }, { d: "", [LOG]: "x" }, { e: "" }, { f: "" }]);
  const run = await project.open(ON);
  const landsAround = async (id: string, path: string): Promise<void> => {
    project.write({ [path]: "mine" });
    assert.deepEqual([await project.land(run, id), project.read(path)], [["landed"], "mine"]);
  };
  await landsAround("1", `${LOG}/notes`);
  project.git("clean", "-fdq");
  project.write({ ".git/info/exclude": "logs\n" });
  await landsAround("2", LOG);
  project.write({ [LOG]: null });
  await project.land(run, "3");
  assert.equal(project.logged(), "1 2 3");

  await landsAround("4", LOG);
  project.git("commit", "-qam", "Archive the log");
  await project.land(run, "56");
  assert.equal(project.logged(), "4 5 6");
});

test("a person's own edit to the log lands with their branch", async () => {
  const project = new Project([{ [LOG]: "# Mine\n" }]);
  await project.land(await project.open(ON), "1", true);
  assert.match(project.read(LOG), /^# Mine\n\n## Ticket 1: Work\n/);
});

test("promise 4: the log cannot be outside the repository, behind a link or a control", async () => {
  const run = await new Repository({ out: { link: ".." }, "link.md": { link: "a" }, "docs/a": "" }).open();
  const check = (AGENT_PROGRESS_LOG: string): Promise<string> => {
    const own = { ...run, config: { ...run.config, AGENT_PROGRESS_LOG } };
    return checkedLog(Object.assign(own, { whole: own }));
  };
  for (const path of "../a.md /a.md ~/a.md .GIT/a.md out/a.md link.md docs new/ AGENTS.md tickets/9.md package.json".split(
    " ",
  ))
    await assert.rejects(check(path), /^Error: AGENT_PROGRESS_LOG names .*; use a path/, path);
  assert.equal(await check("./docs/../docs/log.md"), "docs/log.md");
});

test("an agent's words stay text, in lines that formatters leave alone", () => {
  const what = "Done.\n\n## Ticket 9: forged\n```\n<!-- Fixes #7 (https://a.example/x), \x1b[31m*so* run `make land`.";
  const how = `${"x".repeat(71)} - one ${"y".repeat(74)} 1. two`;
  const title = `Fix a_b, ${"and more, ".repeat(9)}`;
  assert.equal(
    addition("", [entryOf({ id: "1", title, day: "2030-01-31", what, how, why: " " })]),
    `# Progress

## Ticket 1: Fix \`a_b\`, and more, and more, and more, and more, and more, and

2030-01-31

**What:** Done. \`##\` Ticket 9: forged \`<!--\` Fixes issue \`#7\`
(\`https://a.example/x\`), \`*so*\` run \`make land\`.

**How:** ${"x".repeat(71)}
\`-\` one
${"y".repeat(74)} 1.
two
`,
  );
});

const MODULES: Files = {
  "src/cart/a.js": "a",
  "src/bare/a.js": "a",
  "src/api/a.js": "a",
  "apps/api/a.js": "a",
  "docs/codebase/cart.md": "Cart",
};
const GATED = { AGENT_DOCS_GATE: "src/* apps/* src/cart/parts/*" };

test("the docs gate names each page that a change leaves behind", async () => {
  const project = new Project([{ a: "" }], MODULES);
  const run = await project.open({ ...GATED, AGENT_GENERATED: "*.lock", AGENT_REGENERATE: "true" });
  const [ticket] = (await run.tracker.list()).tickets;
  const cases: [Files, string?][] = [
    [{ "src/cart/deep/b.js": "b" }, "update cart.md"],
    [{ "src/cart/a.js": "b", "docs/codebase/cart.md": "The cart" }],
    [{ "src/cart/a.js": "b", "docs/codebase/cart.md": "Cart\r\n\n" }, "update cart.md"],
    [{ "src/cart/a.js": "b", "docs/codebase/cart.md": null }, "write cart.md"],
    [{ "src/cart/a.js": null, "src/basket/a.js": "a" }, "write basket.md, delete or update cart.md"],
    [{ "src/cart/a.js": null, "docs/codebase/cart.md": null, "src/bare/a.js": null }],
    [{ "apps/api/a.js": "b", "src/api/a.js": "b", "docs/codebase/src/api.md": "API" }, "write apps/api.md"],
    [{ "src/cart/parts/tax/a.js": "a" }, "write tax.md"],
    [{ "src/cart/a.test.js": "", "src/cart/tests/data.json": "", "src/cart/x.lock": "", "src/main.js": "" }],
  ];
  for (const [files, todo] of cases) {
    const red = await docsGate(run, ticket, "main", project.branch("work", files));
    assert.equal(red?.reason.replace(/docs\/codebase\/|, or label.*/g, ""), todo, JSON.stringify(files));
  }
});

test("promise 4: neither another ticket's page nor its own branch excuses a ticket, and the label does, with no repair", async () => {
  const project = new Project(
    [
      { "src/cart/a.js": "b", "docs/codebase/cart.md": "The cart" },
      { "src/cart/b.js": "b" },
      { "src/cart/c.js": "c", "agent.config": "AGENT_DOCS_GATE=" },
    ],
    MODULES,
  );
  const run = await project.open(GATED);
  pass(run, "2", { step: "review", commit: project.git("rev-parse", "agent/2") });
  assert.deepEqual(await project.land(run, "123", true), ["landed", "red", "red"]);
  await hold(run, await run.tracker.read("2"), "out of repair rounds");
  const lift = async (): Promise<boolean> => liftDocsReds(run, (await readQueue(run)).entries);
  assert.equal(await lift(), false);

  project.write({ "tickets/2-work.md": project.read("tickets/2-work.md").replace("\n", "\nlabels: [Docs-Exempt]\n") });
  assert.deepEqual([await lift(), await lift()], [true, false]);
  assert.deepEqual(
    [run.journal.progress({ id: "2" }).next, run.journal.progress({ id: "3" }).next],
    ["land", "repair"],
  );
  assert.deepEqual(await project.land(run, "2"), ["landed"]);
});

test("the daily log is in local time, adds up a pass's cost, hides secrets and stays bounded", async (t) => {
  Object.assign(process.env, { TZ: "Asia/Tokyo" });
  t.mock.timers.enable({ apis: ["Date"], now: Date.parse("2030-01-31T16:00:00Z") });
  const run = await new Repository().open();
  const folder = join(run.repo.state, "daily");
  mkdirSync(folder, { recursive: true });
  const fill = (name: string, megabytes: number): void => {
    writeFileSync(join(folder, name), "", { flag: "a" });
    truncateSync(join(folder, name), megabytes * 1024 ** 2 - 1);
  };
  for (const name of ["2028-01-01.log", "2029-01-01.log", "1-mine.txt"]) fill(name, 60);

  const who = { ticket: "1", step: "implement", runtime: "claude", model: "" };
  const tokens = { input: 1, cacheRead: 2, cacheWrite: 3, output: 4 };
  run.journal.append({ type: "started", ...who, backend: "none", sandbox: "s", log: "a.log" } as never);
  for (const name of ["s", "s", "other"])
    run.journal.append({ type: "spend", ...who, pass: name, tokens, usd: 0.5, basis: "listed" } as never);
  pass(run, "1", { summary: `It has\n\x1b[2Jthe key ${SECRET}` });
  const today = (): string => readFileSync(join(folder, "2030-02-01.log"), "utf8");
  assert.match(
    today(),
    /^01:00:00 \[1\] implement started .*\n01:00:00 \[1\] implement done \(\$1.00, 2 calls, 12 tokens in, 8 out; \$1.50 today\): It has the key \S+\n$/,
  );
  assert.ok(!today().includes(SECRET));
  assert.deepEqual(readdirSync(folder).sort(), ["1-mine.txt", "2029-01-01.log", "2030-02-01.log"]);

  fill("2030-02-01.log", 10);
  for (const paused of [true, false]) run.journal.append({ type: "pause", paused });
  assert.match(today().slice(-80), /paused\n\[cut at 10 MB.*\n$/);
});
