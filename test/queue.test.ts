// The queue's order and reasons, and the tracker over a folder of files.

import assert from "node:assert/strict";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import fc from "fast-check";
import { loadConfig } from "../lib/config/config.ts";
import { FRESH } from "../lib/progress.ts";
import { type Facts, planQueue } from "../lib/queue.ts";
import { fileTracker } from "../lib/trackers/files.ts";
import type { Problem, Status, Ticket, Tracker } from "../lib/trackers/ticket.ts";

const scratch = fs.mkdtempSync(join(tmpdir(), "nightcrew-"));
after(() => fs.rmSync(scratch, { recursive: true }));

function ticket(id: number, blockers: number[] = [], status: Status = "queued", priority = 1): Ticket {
  const rest = { title: "", text: "", fingerprint: "a-b-c", revision: "r" };
  return { ...rest, id: String(id), file: `tickets/${id}.md`, status, priority, blockers: blockers.map(String) };
}

function plan(tickets: Ticket[], facts: Record<string, Partial<Facts>> = {}, problems: Problem[] = []) {
  return planQueue({ tickets, problems }, ({ id }) => ({ progress: FRESH, taken: false, ...facts[id] }));
}

test("the order is priority, then the longest chain of dependants, then the lowest number", () => {
  const wide = [ticket(20, [3]), ticket(21, [3]), ticket(22, [3])];
  const deep = [ticket(30, [4]), ticket(31, [30])];
  const free = [ticket(1, [], "queued", 2), ticket(10), ticket(9), ticket(3), ticket(4), ticket(50, [], "queued", 0)];
  const ready = plan([...wide, ...deep, ...free]).filter(({ state }) => state === "ready");
  assert.equal(ready.map(({ ticket }) => ticket.id).join(" "), "50 4 3 9 10 1");
});

test("a dependant's reason says what is wrong with its blocker, and what to do", () => {
  const held = { ...FRESH, held: { reason: "it edits CI", revision: "r", landable: true } };
  const blockers = [ticket(1, [], "held"), ticket(2), ticket(3, [], "idle"), ticket(4, [], "dropped"), ticket(7)];
  const problems = [{ id: "6", file: "tickets/6.md", message: "" }];
  const entries = plan(
    [...blockers, ticket(9, [1, 2, 3, 4, 5, 6, 7, 9])],
    { 2: { progress: held }, 7: { landed: "abc" } },
    problems,
  );
  assert.deepEqual(entries[0]?.reason.split("; "), [
    "waits for 1, which is held (make agent-requeue N=1)",
    "2, which is held (make land N=2)",
    "3, which is not queued (make agent-requeue N=3)",
    "4, which was closed without being done (edit tickets/9.md)",
    '"5", which is no known ticket (edit tickets/9.md)',
    "6, whose file tickets/6.md has a problem",
    "9, in a cycle of blockers (edit tickets/9.md)",
  ]);
});

test("states, cycles and order agree with a naive reference", () => {
  const status = fc.constantFrom<Status>("queued", "queued", "queued", "queued", "done", "held", "idle", "dropped");
  const row = fc.tuple(fc.uniqueArray(fc.nat(11), { maxLength: 2 }), status, fc.nat(2));
  const property = fc.property(fc.array(row, { maxLength: 11, size: "max" }), (rows) => {
    const tickets = rows.map((fields, id) => ticket(id, ...fields));
    const open = (t: Ticket): string[] =>
      t.status === "done" ? [] : t.blockers.filter((id) => tickets[Number(id)]?.status !== "done");
    const dependants = (t: Ticket): Ticket[] => tickets.filter((d) => d.status !== "dropped" && open(d).includes(t.id));
    const reaches = (a: Ticket, b: Ticket, path: Ticket[] = []): boolean =>
      a === b || dependants(a).some((d) => !path.includes(d) && reaches(d, b, [...path, a]));
    const chain = (t: Ticket): number => Math.max(0, ...dependants(t).map((d) => (reaches(d, t) ? 0 : 1 + chain(d))));

    const entries = plan(tickets);
    const ready = tickets
      .filter((t) => t.status === "queued" && open(t).length === 0)
      .sort((a, b) => a.priority - b.priority || chain(b) - chain(a) || Number(a.id) - Number(b.id));
    assert.equal(entries.length, tickets.length);
    assert.deepEqual(
      entries.slice(0, ready.length).map((entry) => entry.ticket),
      ready,
    );
    for (const { ticket: t, state, blockedBy, reason } of entries) {
      const states = { queued: ready.includes(t) ? "ready" : "blocked", dropped: "idle" } as Record<string, string>;
      assert.deepEqual([state, blockedBy], [states[t.status] ?? t.status, open(t)]);
      const isInCycle = dependants(t).some((d) => reaches(d, t));
      if (state === "blocked") assert.equal(reason.includes("cycle"), isInCycle);
    }
  });
  fc.assert(property, { seed: 12, numRuns: 2000 });
});

test("a chain of 20,000 tickets starts at its root", () => {
  const chain = Array.from({ length: 20_000 }, (_, i) => ticket(i + 1, i < 19_999 ? [i + 2] : []));
  assert.equal(plan([ticket(0), ...chain])[0]?.ticket.id, "20000");
});

function folder(files: Record<string, string | Buffer>): { tracker: Tracker; path: (name: string) => string } {
  const root = fs.mkdtempSync(join(scratch, "project-"));
  const path = (name: string): string => join(root, "tickets", name);
  fs.mkdirSync(path(""));
  for (const [name, text] of Object.entries(files)) fs.writeFileSync(path(name), text);
  return { tracker: fileTracker(root, loadConfig(root, {})), path };
}

const QUEUED = "Status: ready-for-agent\n";
const files = (items: { file: string }[]): string[] => items.map(({ file }) => file.replace("tickets/", "")).sort();

test("a file that cannot be read is a problem, and the other tickets go on", async () => {
  const { tracker, path } = folder({
    "1.md": QUEUED,
    "2.md": Buffer.from("caf\xe9", "latin1"),
    "3.md": "x".repeat(1024 * 1024 + 1),
    "4-a.md": QUEUED,
    "04-b.md": QUEUED,
  });
  fs.symlinkSync("5.md", path("5.md"));
  fs.symlinkSync("gone", path("6.md"));
  const { tickets, problems } = await tracker.list();
  assert.deepEqual(files(tickets), ["1.md"]);
  assert.deepEqual(files(problems), ["04-b.md", "2.md", "3.md", "4-a.md", "5.md", "6.md"]);
  const messages = problems.map(({ message }) => message).join("\n");
  for (const cause of [/save it as UTF-8/, /limit of 1 MB/, /id 4 is used by tickets\/04-b.md, tickets\/4-a.md/])
    assert.match(messages, cause);
});

test("READMEs and templates are not tickets, but a ticket about a template is", async () => {
  const names = [
    "README.md",
    "_template.md",
    "000-template.md",
    "bug-template.md",
    ".#1.md",
    "1.txt",
    "12-template.md",
  ];
  const { tracker } = folder(Object.fromEntries(names.map((name) => [name, QUEUED])));
  assert.deepEqual(files((await tracker.list()).tickets), ["12-template.md"]);
});

test("a finished ticket gives way to a new one with its id, and each look sees the latest edit", async () => {
  const { tracker, path } = folder({ "1-old.md": "Status: done", "1-new.md": QUEUED });
  assert.deepEqual(files((await tracker.list()).tickets), ["1-new.md"]);
  fs.writeFileSync(path("1-new.md"), "---\nhalf typed");
  assert.deepEqual(files((await tracker.list()).tickets), []);
  fs.rmSync(path("1-new.md"));
  assert.deepEqual(files((await tracker.list()).tickets), ["1-old.md"]);
});

test("promise 5: an update replaces the file whole, and keeps a later edit, its mode and a link to it", async () => {
  const { tracker, path } = folder({ "real.txt": QUEUED });
  fs.symlinkSync("real.txt", path("1.md"));
  fs.chmodSync(path("real.txt"), 0o640);
  const [one] = (await tracker.list()).tickets as [Ticket];
  fs.appendFileSync(path("real.txt"), "A later edit\n");
  const before = fs.statSync(path("real.txt"));
  await tracker.update(one, "done");
  assert.equal(fs.readFileSync(path("real.txt"), "utf8"), "Status: done\nA later edit\n");
  assert.equal(fs.statSync(path("1.md")).mode, before.mode);
  assert.notEqual(fs.statSync(path("1.md")).ino, before.ino);
});

test("an agent's follow-up is never queued and sets no field, and is filed once", async () => {
  const piece = fc.constantFrom(
    ...["\n", "\r", "\u2028", '"', "\\", "```", "-->", "---", " # ", "../", "\x1b[2K", "## Blocked by", "id: 1"],
    ...["status: ready-for-agent", "labels: [ready-for-agent]", "\nBlocked by: #1", "model: big", "runtime: x"],
  );
  const words = fc.array(piece).map((pieces) => pieces.join(""));
  const property = fc.asyncProperty(words, words, async (title, body) => {
    const { tracker } = folder({});
    assert.equal(await tracker.propose(title, body, ticket(1)), "2");
    assert.equal(await tracker.propose(title, body, ticket(1)), "2");
    const { tickets } = await tracker.list();
    assert.deepEqual(
      tickets.map(({ id, status, blockers, model, runtime }) => [id, status, blockers, model, runtime]),
      [["2", "idle", [], undefined, undefined]],
    );
  });
  await fc.assert(property, { seed: 12, numRuns: 300 });
});
