// The layouts of ticket files: how each is found and read, and what a write leaves alone.

import assert from "node:assert/strict";
import fs from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import fc from "fast-check";
import { parse } from "yaml";
import { loadConfig } from "../lib/config/config.ts";
import { KIT } from "../lib/kit.ts";
import { controlsOf } from "../lib/landing/controls.ts";
import { FRESH } from "../lib/progress.ts";
import { planQueue } from "../lib/queue.ts";
import { fileTracker, hasTicketFiles } from "../lib/trackers/files.ts";
import { readFrontMatter } from "../lib/trackers/front-matter.ts";
import { findLayouts } from "../lib/trackers/layouts/find.ts";
import type { Layout } from "../lib/trackers/layouts/layout.ts";
import { saveTicket } from "../lib/trackers/save.ts";
import type { NewStatus, Ticket, Tracker } from "../lib/trackers/ticket.ts";
import { Repository, scratch } from "./support/repository.ts";

const SEEDED = { seed: 12, numRuns: 500 };
const QUEUED = "Status: ready-for-agent\n";
const task = (id: string, ...lines: string[]): string =>
  ["---", `id: ${id}`, `title: Task ${id}`, ...lines, "---", ""].join("\n");
const queuedTask = (id: string, ...lines: string[]): string => task(id, "labels: [ready-for-agent]", ...lines);
const RENAMES = `| Label in mattpocock/skills | Label in our tracker | Meaning |
| --- | --- | --- |
| \`needs-triage\` | \`new\` | To be looked at |
| \`ready-for-agent\` | \`ready:auto\` (was afk) | For an agent |
ready-for-human | **Mine** | For a person
| \`wontfix\` | \`rejected\` | No |
| \`needs-info\` | — | Not used |
<!--
| \`done\` | \`ready:auto\` |
-->`;

function project(files: Record<string, string>, env: Record<string, string> = {}) {
  const root = fs.mkdtempSync(join(scratch, "project-"));
  const write = (file: string, text: string): void => {
    fs.mkdirSync(dirname(join(root, file)), { recursive: true });
    fs.writeFileSync(join(root, file), text);
  };
  for (const [file, text] of Object.entries(files)) write(file, text);
  const config = loadConfig(root, env);
  const tracker = fileTracker(root, config);
  const get = async (id: string): Promise<Ticket> => (await tracker.read(id)) ?? assert.fail(`no ticket ${id}`);
  const text = (file: string): string => fs.readFileSync(join(root, file), "utf8");
  return { root, config, tracker, write, get, text };
}

async function each<K extends keyof Ticket>(tracker: Tracker, key: K): Promise<Record<string, Ticket[K]>> {
  return Object.fromEntries((await tracker.list()).tickets.map((ticket) => [ticket.id, ticket[key]]));
}

const saveAs = (bom: string, eol: string) => (text: string) => bom + text.replace(/^\uFEFF/, "").replace(/\r?\n/g, eol);

for (const name of ["plain", "skills", "backlog"]) {
  test(`the ${name} sample reads as expected, however it is saved`, async () => {
    const sample = join(KIT, "test/fixtures", name);
    const read = (file: string): string => fs.readFileSync(join(sample, file), "utf8");
    const expected = JSON.parse(read("expected.json"));
    const files = fs.readdirSync(sample, { recursive: true, encoding: "utf8" }).filter((f) => /\.(md|yml)$/.test(f));
    for (const save of [(text: string) => text, saveAs("\uFEFF", "\r\n"), saveAs("", " \r")]) {
      const listing = await project(Object.fromEntries(files.map((file) => [file, save(read(file))]))).tracker.list();
      const entries = planQueue(listing, () => ({ progress: FRESH, taken: false }));
      assert.deepEqual(
        Object.fromEntries(entries.map(({ ticket, state, blockedBy }) => [ticket.id, { state, blockedBy }])),
        expected.tickets,
      );
      assert.deepEqual(listing.problems.map(({ file }) => file).sort(), expected.problems.sort());
    }
  });
}

const MIXED = {
  "tickets/1-a.md": `${QUEUED}Blocked by: 2, billing-1, task-2`,
  "tickets/7-a.md": "Status: done",
  ".scratch/billing/issues/01-setup.md": `# 01 — Import, check and export\n${QUEUED}Blocked by: 07`,
  ".scratch/billing/issues/02-b.md": `# 2: B\n${QUEUED}Blocked by: Import, check and export, ../../v2/issues/01-setup.md`,
  ".scratch/billing/issues/02a-c.md": `# 404: not found\nBlocked by: B (the list), v2-01, tickets/7-a.md`,
  ".scratch/billing/issues/spec.md": QUEUED,
  ".scratch/v2/issues/01-setup.md": "Blocked by: 02, B, .scratch/gone/issues/01-setup.md",
  "backlog/tasks/task-002 - A.md": queuedTask("TASK-002", "dependencies: [1, 7]"),
  "backlog/completed/task-001 - A.md": task("TASK-001"),
  "backlog/archive/tasks/task-7 - A.md": task("TASK-7"),
};

test("every layout joins one queue, in which a number or a title stays within its own", async () => {
  const { tracker, get } = project(MIXED);
  assert.deepEqual(await each(tracker, "blockers"), {
    1: ["2", "billing-01", "TASK-002"],
    7: [],
    "billing-01": ["billing-07"],
    "billing-02": ["billing-01", "v2-01"],
    "billing-02a": ["billing-02", "v2-01", "7"],
    "v2-01": ["v2-02", "B", ".scratch/gone/issues/01-setup.md"],
    "TASK-002": ["TASK-001", "TASK-7"],
    "TASK-001": [],
  });
  assert.equal((await get("billing-2a")).title, "404: not found");
  assert.equal((await get("1")).id, "1");
  assert.equal((await get(".scratch/v2/issues/01-setup.md")).id, "v2-01");
  assert.equal(await tracker.read("2"), undefined);
  assert.equal((await project(MIXED, { AGENT_TICKETS: "backlog" }).get("2")).id, "TASK-002");
});

test("an unreadable ticket is named by what waits for it, and no other takes its number", async () => {
  const { tracker } = project({ ...MIXED, ".scratch/billing/issues/07-x.md": "---\n", "tickets/2-x.md": "---\n" });
  assert.deepEqual((await each(tracker, "blockers"))["billing-01"], ["billing-07"]);
  const clash = project({ "tickets/2-x.md": "---\n", "backlog/tasks/task-2.md": task("TASK-2") });
  await assert.rejects(clash.tracker.read("2"), /tickets\/2-x.md: the front matter is never closed/);
});

test("AGENT_TICKETS chooses one layout, by any of its folders", async () => {
  const elsewhere = { "plans/pay/issues/1.md": "", "work/config.yml": "", "work/tasks/x-1.md": task("X-1") };
  const billing = "billing-01 billing-02 billing-02a";
  for (const [folder, ids] of Object.entries({
    tickets: "1 7",
    ".scratch/": `${billing} v2-01`,
    ".scratch/billing": billing,
    "./.scratch/billing/issues": billing,
    "backlog/tasks": "TASK-001 TASK-002",
    plans: "pay-01",
    work: "X-1",
  })) {
    const { tracker } = project({ ...MIXED, ...elsewhere }, { AGENT_TICKETS: folder });
    assert.deepEqual(Object.keys(await each(tracker, "id")).sort(), ids.split(" "), folder);
  }
});

test("a repository has ticket files only if a layout holds one, or a setting says so", () => {
  const has = (files: Record<string, string>, env = {}): boolean => {
    const { root, config } = project(files, env);
    return hasTicketFiles(root, config);
  };
  const source = { "tickets/model.py": "", "tickets/README.md": "", ".scratch/a/notes.md": "", "backlog/plan.md": "" };
  assert.equal(has(source), false);
  assert.equal(has({ tickets: "a program" }), false);
  assert.equal(has(source, { AGENT_TICKETS: "tickets" }), true);
  for (const file of ["tickets/1.md", ".scratch/a/issues/01.md", "backlog/tasks/task-1.md", ".backlog/tasks/a-1.md"])
    assert.equal(has({ [file]: "" }), true, file);
});

test("triage-labels.md renames what is read and written, from the next look on", async () => {
  const file = (n: number): string => `.scratch/a/issues/0${n}.md`;
  const statuses = ["ready-for-agent", "Ready:Auto", "mine", "rejected"];
  const files = Object.fromEntries(statuses.map((status, i) => [file(i + 1), `# T\n## More\n**Status:** ${status}\n`]));
  const { tracker, write, get, text } = project(files);
  assert.deepEqual(Object.values(await each(tracker, "status")), ["queued", "idle", "idle", "idle"]);
  write("docs/agents/triage-labels.md", RENAMES);
  assert.deepEqual(Object.values(await each(tracker, "status")), ["idle", "queued", "held", "dropped"]);
  await tracker.update(await get("1"), "queued");
  await tracker.update(await get("2"), "asked");
  assert.equal(text(file(1)) + text(file(2)), "# T\n## More\n**Status:** ready:auto\n# T\n## More\n**Status:** Mine\n");
  assert.match(
    (await get(await tracker.propose("Next", "", await get("1")))).text,
    /^# 05 — Next\n\n\*\*Status:\*\* new\n/,
  );
});

test("Backlog.md's settings give its folder, statuses, priorities and ids, and its command is never run", async () => {
  const ran = join(scratch, "ran");
  const { tracker, get, text } = project({
    "backlog.config.yml": `backlog_directory: "my/work"\nonStatusChange: touch ${ran} # "a: [\nstatuses:\n- Idea\n- Done\n- "It's: live"\n- Wontfix
priorities: [P0, P1, P2]\ntask_prefix: "back"\nzero_padded_ids: 3`,
    "my/work/tasks/back-001.md": queuedTask("BACK-001", "status: Done", "priority: p0", `onStatusChange: touch ${ran}`),
    "my/work/tasks/back-002.md": task("BACK-002", "labels: [ready-for-agent, 'model:big']", "priority: P2"),
    "my/work/tasks/back-003.md": queuedTask("BACK-003", "status: wontfix"),
    "my/work/completed/back-004.md": task("BACK-004", "labels: [wontfix]"),
    "my/work/completed/back-005.1.md": queuedTask("BACK-005.1", "status: Idea"),
  });
  assert.deepEqual(Object.values(await each(tracker, "status")), ["queued", "queued", "dropped", "dropped", "done"]);
  assert.deepEqual([(await get("1")).priority, (await get("2")).priority, (await get("2")).model], [0, 2, "big"]);
  await tracker.update(await get("1"), "done");
  assert.match(text("my/work/tasks/back-001.md"), /^status: "It's: live"$/m);
  await tracker.update(await get("1"), "queued");
  assert.match(text("my/work/tasks/back-001.md"), /^status: "Idea"$/m);
  await assert.rejects(tracker.update(await get("5.1"), "queued"), /move it to my\/work\/tasks/);
  assert.equal((await get(await tracker.propose("Next", "", await get("1")))).file, "my/work/tasks/back-006 - next.md");
  assert.equal(fs.existsSync(ran), false);
});

test("settings that cannot be read are an error, and never an empty queue", async () => {
  for (const statuses of ['["To Do", "Done"', "To Do; Done"]) {
    const { tracker, root, config } = project({ ...MIXED, "backlog/config.yml": `statuses: ${statuses}` });
    await assert.rejects(tracker.list(), /backlog\/config.yml: statuses/);
    assert.ok(hasTicketFiles(root, config));
  }
  const { tracker } = project({ "backlog/tasks/task-1.md": queuedTask("TASK-1", "status: Shipped") });
  await assert.rejects(tracker.read("TASK-1"), /"Shipped" may mean done; list the statuses in backlog\/config.yml/);
});

test("the landing commit closes each ticket in its own layout's words, even once its folder is gone", async () => {
  const { tracker, get, root } = project({ ...MIXED, "backlog/config.yml": "statuses: [Open, Shipped]" });
  const [own, backlog] = [await get("1"), await get("TASK-2")];
  fs.rmSync(join(root, "backlog"), { recursive: true });
  await tracker.list();
  assert.match(tracker.closed?.(own.file, own.text) ?? "", /^Status: done$/m);
  assert.match(tracker.closed?.(backlog.file, backlog.text) ?? "", /^status: Shipped$/m);
});

function layoutOf(files: Record<string, string>): Layout {
  const { root, config } = project(files);
  return findLayouts(root, config)[0] as Layout;
}
const backlog = layoutOf({ "backlog/config.yml": "statuses: [To Do, Shipped]" });
const skills = layoutOf({ ".scratch/a/issues/01.md": "", "docs/agents/triage-labels.md": RENAMES });
const read = (layout: Layout, text: string): Ticket => layout.parse(`${layout.folders[0]}/01-a.md`, text);
const fieldsOf = ({ text: _text, revision: _revision, ...fields }: Ticket): object => fields;
const saving = fc
  .tuple(fc.constantFrom("", "\uFEFF"), fc.constantFrom("\n", "\r\n", "\r"))
  .map((how) => saveAs(...how));

const COMMENTED =
  "\n## Comments\n\n<!-- COMMENTS:BEGIN -->\n---\nHello\n---\n<!-- COMMENTS:END -->\n\n## Final Summary\n\nx\n";
const taskBody = fc.constantFrom("", "\n## Description\n\nStatus: keep\nlabels: [keep]", COMMENTED);
/** Each with % where the label is, and $ where the status is. */
const backlogText = fc
  .tuple(
    fc.constantFrom("status: $", "Status: '$' # why", 'status:   "$"'),
    fc.constantFrom(
      "labels: [%]",
      "labels: [not-ready-for-agent, '%', 'a # b'] # ready-for-agent",
      'Labels: [\n  "%",\n  bug\n]',
      "labels:\n  - bug # ready-for-agent\n  - %",
      "labels:\n- %\n- 'a, b'",
      "labels: bug, %",
    ),
    fc.subarray(["assignee: [@dev]", "dependencies:\n  - TASK-3", "created_date: '2027-01-02 09:00'"]),
    taskBody,
  )
  .map(([status, labels, more, body]) => task("TASK-1", status, labels, ...more) + body);
const skillsText = fc
  .tuple(
    fc.constantFrom("**Status:** %", "Status: %", "**Status**: `%`", "## Notes\n\nstatus: %"),
    fc.constantFrom("", "\n\n- [ ] Works\n", "\n\n## Comments\n\nStatus: keep\n", "\n```\nleft open"),
  )
  .map(([slot, end]) => `# 01 — A\n\n**Blocked by:** 02\n\n${slot}${end}`);

test("promise 5: in each layout, a write changes one status or label and no other byte", () => {
  const status = fc.constantFrom<NewStatus>("queued", "held", "asked", "done");
  const property = fc.property(backlogText, skillsText, saving, status, fc.boolean(), (task, issue, save, to, held) => {
    const was = held ? "ready-for-human" : "ready-for-agent";
    const [label, state] =
      to === "done" ? [was, "Shipped"] : [`ready-for-${to === "queued" ? "agent" : "human"}`, "To Do"];
    const word = { queued: "ready:auto", held: "Mine", asked: "Mine", done: "done" }[to];
    for (const [layout, before, after] of [
      [backlog, task.replace("%", was).replace("$", "To Do"), task.replace("%", label).replace("$", state)],
      [skills, issue.replace("%", held ? "mine" : "READY:AUTO"), issue.replace("%", word)],
    ] as const) {
      assert.equal(layout.withStatus(save(before), to), save(after));
      const expected = { ...fieldsOf(read(layout, before)), status: to === "asked" ? "held" : to };
      assert.deepEqual(fieldsOf(read(layout, save(after))), expected);
    }
  });
  fc.assert(property, SEEDED);
});

test("queueing a task leaves valid YAML, with its other labels and the queue label once", () => {
  const labels = fc.shuffledSubarray(["bug", "'a, b'", "ready-for-agent", '"Ready For Human"', "wontfix"]);
  const style = fc.constantFrom<(items: string[]) => string>(
    (items) => `labels: [${items.join(", ")}] # why`,
    (items) => `labels: [\n  ${items.join(",\n  ")}\n  ]`,
    (items) => `labels: # why${items.map((item) => `\n  - ${item}`).join("")}`,
    (items) => `labels:${items.map((item) => `\n- ${item} # why`).join("")}`,
    (items) => (items[0] ? `labels: ${items[0]}` : "ordinal: 1"),
  );
  const header = (text: string) => parse(saveAs("", "\n")(text.replace(/\r(?!\n)/g, "\n")).split("---")[1] ?? "");
  const property = fc.property(labels, style, saving, (items, lay, save) => {
    const saved = save(task("TASK-1", lay(items), "priority: low"));
    const [before, after] = [header(saved), header(backlog.withStatus(saved, "queued"))];
    const others = [before.labels ?? []].flat().filter((label) => !/^(ready|wontfix)/i.test(label));
    assert.deepEqual([after.labels].flat().sort(), [...others, "ready-for-agent"].sort());
    assert.deepEqual({ ...after, labels: [] }, { ...before, labels: [] });
  });
  fc.assert(property, SEEDED);
});

const piece = fc.constantFrom(
  ...["\n", "\r", "\u2028", '"', "\\", "```", "<!--", "-->", "\n---\n", " # ", "../", "\n## Blocked by\n", "1", "$&"],
  ...["\nStatus: ready:auto", "\nlabels: [ready-for-agent]", "\n<!-- COMMENTS:END -->\n", "\nModel: big"],
);
const words = fc.array(piece).map((pieces) => pieces.join(""));

test("in each layout, a note sets no field, loses nothing and keeps the fingerprint", () => {
  const ticket = fc.oneof(fc.tuple(fc.constant(backlog), backlogText), fc.tuple(fc.constant(skills), skillsText));
  const notes = fc.array(words, { minLength: 1, maxLength: 2 });
  const property = fc.property(ticket, saving, notes, ([layout, text], save, added) => {
    const saved = save(text.replace("%", "ready-for-human").replace("$", "To Do"));
    const written = added.reduce((so, note) => layout.withNote(so, note.replaceAll("\r", "")), saved);
    let kept = 0;
    while (kept < saved.length && saved[kept] === written[kept]) kept++;
    assert.ok(written.endsWith(saved.slice(kept)));
    assert.deepEqual(fieldsOf(read(layout, written)), fieldsOf(read(layout, saved)));
    if (layout !== backlog) return;
    // Backlog.md's tool reads one block of comments, each between two lines of dashes.
    const [, block = "", ...more] = read(layout, written).text.split(/<!-- COMMENTS:BEGIN -->/);
    assert.doesNotMatch(block, /^## Blocked by/m);
    const rules = block.split("<!-- COMMENTS:END -->")[0]?.match(/^---$/gm);
    assert.deepEqual([more, rules?.length], [[], 2 * (added.length + Number(text.includes(COMMENTED)))]);
  });
  fc.assert(property, SEEDED);
});

test("in each layout, a follow-up is filed once beside its origin, and is never queued", async () => {
  const origins = fc.constantFrom(["billing-01", "billing-03"], ["v2-01", "v2-02"], ["TASK-1", "TASK-3"], ["1", "8"]);
  const property = fc.asyncProperty(origins, words, words, async ([origin = "", next = ""], title, body) => {
    const { tracker, get } = project({ ...MIXED, "docs/agents/triage-labels.md": RENAMES });
    for (const _ of [1, 2]) assert.equal(await tracker.propose(title, body, await get(origin)), next);
    const { status, blockers, model } = await get(next);
    assert.deepEqual([status, blockers, model], ["idle", [], undefined]);
  });
  await fc.assert(property, { seed: 12, numRuns: 100 });
});

test("what tools write reads the same without the YAML parser as with it", () => {
  const bare = fc.stringMatching(/^[aé1][aé1 :'"\\/@|>&*!?%-]{0,5}$/);
  const item = fc.oneof(bare, bare.map(JSON.stringify as (text: string) => string), fc.constantFrom("'a'', #b'", "''"));
  const typed = fc
    .tuple(fc.array(item, { minLength: 1, maxLength: 3 }), fc.nat(3))
    .map(
      ([all, form]) => [all[0], `[${all.join(", ")}]`, ["", ...all].join("\n  - "), [">-", ...all].join("\n  ")][form],
    );
  const property = fc.property(typed, (value) => {
    const values = (more: string) => readFrontMatter(`---\na: ${value}\n${more}---`).header?.fields[0]?.values;
    // A map is never plain, and so sends the whole of the front matter to the parser.
    const attempt = (more: string): unknown => {
      try {
        return values(more);
      } catch {
        return "refused";
      }
    };
    assert.deepEqual(attempt(""), attempt("b: {c: d}\n"));
  });
  fc.assert(property, { seed: 12, numRuns: 2000 });
});

test("promise 4: the files of every layout are held, and source that only shares a name is not", async () => {
  const repository = new Repository({ "plans/1.md": "", "backlog.config.yml": "backlog_directory: my/work" });
  const { kindOf } = await controlsOf(await repository.open({ AGENT_TICKETS: "plans" }));
  const held = `tickets/1.md .scratch/new/issues/01.md .scratch/a/spec.md docs/agents/triage-labels.md backlog/config.yml
    backlog/tasks/t.md Backlog/completed/t.MD .backlog/tasks/t.md backlog.config.yml my/work/tasks/t.md my/work/config.yml
    plans/2.md plans/new/issues/01.md plans/config.yml tickets .scratch backlog/tasks`;
  const free = `tickets/model.py tickets/views/help.md src/tickets/1.md src/backlog/tasks/t.md backlog/tasks/run.py
    src/backlog/config.yml docs/agents/other.md .scratch/try.js plans/tool.py my/work/app.ts`;
  assert.deepEqual(`${held} ${free}`.split(/\s+/).filter(kindOf), held.split(/\s+/));
});

test("promise 5: a ticket that the user saved since it was read is not written over", () => {
  const folder = fs.mkdtempSync(join(scratch, "save"));
  fs.writeFileSync(join(folder, "1.md"), "theirs");
  assert.throws(() => saveTicket(join(folder, "1.md"), "ours", "as read"), /you are editing/);
  assert.deepEqual([fs.readdirSync(folder), fs.readFileSync(join(folder, "1.md"), "utf8")], [["1.md"], "theirs"]);
});
