// The limits of docs/settings.md. test/oversize.test.ts runs this with a small heap and a deadline.

import assert from "node:assert/strict";
import { once } from "node:events";
import { readdirSync, readFileSync, statSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { Readable, type Writable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { test } from "node:test";
import * as claude from "../../agents/claude.ts";
import type { Reading } from "../../lib/agent/companion.ts";
import { readReport } from "../../lib/agent/report.ts";
import { Transcript } from "../../lib/agent/transcript.ts";
import { Refused } from "../../lib/git/bundle.ts";
import { fit, visible } from "../../lib/github/text.ts";
import { closeLanded } from "../../lib/landing/close.ts";
import { changedKeys, pytestHooks } from "../../lib/landing/manifests.ts";
import { inLines } from "../../lib/log.ts";
import { ticketProblem } from "../../lib/preflight.ts";
import { exportWork } from "../../lib/sandboxes/export.ts";
import type { Sandbox } from "../../lib/sandboxes/sandbox.ts";
import { Repository, scratch } from "./repository.ts";

const [KB, MB] = [2 ** 10, 2 ** 20];
const QUEUED = "Status: ready-for-agent\n";
const header = (yaml: string): string => `---\n${yaml}\n---\n${QUEUED}`;
const nested = (depth: number): string => "[".repeat(depth) + "]".repeat(depth);
const times = <T>(length: number, make: (i: number) => T): T[] => Array.from({ length }, (_, i) => make(i));
/** Each list names the one before it nine times. */
const LAUGHS = times(10, (i) => `k${i}: &k${i} [${i ? `*k${i - 1}, `.repeat(9) : "x"}]`).join("\n");

test("a ticket past a limit is named, and the rest are listed", async () => {
  const refused: [string, RegExp][] = [
    [QUEUED, /larger than the limit of 1 MB/],
    [header(`a: ${"x".repeat(64 * KB)}`), /larger than the limit of 64 KB/],
    [header("\n".repeat(60 * KB)), /longer than the limit of 2000 lines/],
    [header(`a: ${nested(20)}`), /nested deeper than the limit of 20/],
    [header(`a: ${nested(30 * KB)}`), /nested deeper/],
    [header(`a: [${"a: ".repeat(20 * KB)}]`), /nested deeper/],
    [header(`a: &a x\nb: [${"*a, ".repeat(101)}]`), /more than 100 aliases/],
    [header(LAUGHS), /alias/],
  ];
  const read = [
    QUEUED.padEnd(MB, "\n"),
    header(`a: ${nested(19)}`),
    header(times(20, (i) => `${" ".repeat(i)}a:`).join("\n")),
    header(times(2000, (i) => `k${i}: {a: b}`).join("\n")),
  ];
  const texts = [...refused.map(([text]) => text), ...read];
  const project = new Repository();
  project.write(Object.fromEntries(texts.map((text, i) => [`tickets/${i}.md`, text])));
  project.write({ "backlog/tasks/task-1.md": header(`labels: [${"wontfix,".repeat(8000)}]`) });
  truncateSync(join(project.root, "tickets/0.md"), 300 * MB);

  const { tickets, problems } = await (await project.open()).tracker.list();
  const said = (id: string): string => problems.find((it) => it.id === id)?.message ?? "";
  for (const [i, [, why]] of refused.entries()) assert.match(said(String(i)), why);
  assert.match(said("TASK-1"), /more than 100 labels/);
  assert.equal(tickets.filter(({ status }) => status === "queued").length, read.length);
});

test("an issue with an unclosed fence is read, and one past the limit is held", async () => {
  const body = `~~~${"\n".repeat(50 * KB)}x`;
  assert.deepEqual([visible(body), fit(body)], [body, body]);
  const run = await new Repository({ "tickets/1.md": QUEUED }).open();
  const ticket = (await run.tracker.read("1")) ?? assert.fail();
  assert.match((await ticketProblem(run, { ...ticket, text: "x".repeat(MB + 1) })) ?? "", /limit of 1 MB/);
});

test("a branch's manifest past a limit is held, and says which", () => {
  const cases: [string, string, RegExp][] = [
    ["pnpm-workspace.yaml", `a: [${"x,".repeat(10 * MB)}]`, /larger than the limit of 128 KB/],
    ["pnpm-workspace.yaml", `a: ${nested(60 * KB)}`, /nested deeper than the limit of 20/],
    ["pnpm-workspace.yaml", `a: &a x\nb: [${"*a, ".repeat(101)}]`, /more than 100 aliases/],
    ["pnpm-workspace.yaml", LAUGHS, /cannot be parsed/],
    ["package.json", `{"a": [${"{},".repeat(10 * MB)}1]}`, /larger than the limit of 1 MB/],
    ["package.json", `{"scripts": ${nested(400 * KB)}}`, /^scripts$/],
    ["Cargo.toml", `a = [${"{},".repeat(10 * MB)}]`, /larger than the limit of 1 MB/],
    ["Cargo.toml", `a = ${nested(400 * KB)}`, /cannot be parsed/],
  ];
  for (const [name, text, why] of cases) assert.match(changedKeys(name, undefined, text).join(), why);
  const workspaces = times(100_000, String);
  const [before, after] = [workspaces, workspaces.toReversed()].map((all) => JSON.stringify({ workspaces: all }));
  assert.deepEqual(changedKeys("package.json", before, after), []);
  assert.notEqual(pytestHooks(`x = 1${"\n".repeat(MB)}`), pytestHooks(`x = 2${"\n".repeat(MB)}`));
});

test("a report past a limit is none, and one within them is cut to size", () => {
  const report = (rest: string): string => `{"status": "done", ${rest}}`;
  assert.match(readReport(report(`"summary": "${"x".repeat(256 * KB)}"`)).problem ?? "", /limit of 256 KB/);
  for (const depth of [20, 100 * KB])
    assert.match(readReport(report(`"output": ${nested(depth)}`)).problem ?? "", /nested deeper than the limit of 20/);
  const many = {
    summary: "x".repeat(99_000),
    issues: times(9000, String),
    followups: times(900, () => ({ title: "a" })),
  };
  const { report: cut } = readReport(JSON.stringify({ status: "done", output: JSON.parse(nested(19)), ...many }));
  assert.deepEqual([cut?.summary.length, cut?.issues.length, cut?.followups.length], [8000, 100, 10]);
});

test("a ticket files ten follow-ups, however many passes ask for more", async (t) => {
  t.mock.method(process.stderr, "write", () => true);
  const project = new Repository({ "tickets/1.md": QUEUED });
  const [run, commit] = [await project.open(), project.git("rev-parse", "main")];
  for (const step of ["implement", "review"] as const) {
    const followups = times(8, (i) => ({ title: `${step} ${i}`, body: "" }));
    const words = { summary: "", issues: [], changelog: [], followups };
    run.journal.append({ type: "pass", ticket: "1", step, outcome: "done", commit, ...words });
  }
  await closeLanded(run, (await run.tracker.read("1")) ?? assert.fail(), commit);
  assert.equal(readdirSync(join(project.root, "tickets")).length, 1 + 10);
});

test("a bundle without end is refused, and leaves no file", async () => {
  const { repo } = await new Repository().open();
  const megabytes = Readable.from(Array(600).fill(Buffer.alloc(MB)));
  const sandbox = { backend: {}, must: (_script: string, _options: object, out: Writable) => pipeline(megabytes, out) };
  await assert.rejects(
    exportWork(sandbox as unknown as Sandbox, repo, "agent/1", []),
    (error) => error instanceof Refused && /larger than the limit of 512 MB/.test(error.message),
  );
  assert.deepEqual(readdirSync(join(repo.state, "tmp")), []);
});

test("a flood of events fills neither memory, the logs nor the journal", async () => {
  const path = join(scratch, "pass.log");
  const heard = { plans: 0, models: 0 };
  const listen = ({ plan, usage = {} }: Reading): void => {
    heard.plans += Number(Boolean(plan));
    heard.models = Math.max(heard.models, Object.keys(usage).length);
  };
  {
    using transcript = new Transcript(path, claude, listen);
    const stream = inLines((lines) => transcript.stdout(lines));
    const print = (event: object): boolean => stream.write(Buffer.from(`${JSON.stringify(event)}\n`));
    const long = "x".repeat(MB);
    for (let i = 0; i < 200; i++) print({ type: "assistant", message: { id: i + long, model: i + long, usage: {} } });
    for (let i = 0; i < 3000; i++) print({ type: "rate_limit_event", rate_limit_info: { utilization: i / 3000 } });
    print({ type: "assistant", message: { content: [{ text: "the end" }] } });
    await once(stream.end(), "finish");
  }
  assert.deepEqual(heard, { plans: 1000, models: 50 });
  assert.ok(statSync(join(scratch, "pass.jsonl")).size < 20.1 * MB);
  assert.equal(readFileSync(path, "utf8"), "the end\n");
});
