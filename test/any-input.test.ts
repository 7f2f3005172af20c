// What holds for any ticket, path, event and journal, on seeded input that nobody would think to write.

import assert from "node:assert/strict";
import { appendFileSync, mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { join, posix } from "node:path";
import { test } from "node:test";
import fc from "fast-check";
import * as claude from "../agents/claude.ts";
import * as codex from "../agents/codex.ts";
import * as copilot from "../agents/copilot.ts";
import * as gemini from "../agents/gemini.ts";
import * as opencode from "../agents/opencode.ts";
import type { Reading } from "../lib/agent/companion.ts";
import { Transcript } from "../lib/agent/transcript.ts";
import { guard } from "../lib/config/secrets.ts";
import { Failure } from "../lib/failure.ts";
import { literal, matcher } from "../lib/globs.ts";
import { Journal } from "../lib/journal/journal.ts";
import { loadSnapshot } from "../lib/journal/snapshot.ts";
import { State } from "../lib/journal/state.ts";
import { kitFile } from "../lib/kit.ts";
import { controlsOf } from "../lib/landing/controls.ts";
import { leavesRepository } from "../lib/landing/holds.ts";
import { inLines } from "../lib/log.ts";
import { backlogLayout } from "../lib/trackers/layouts/backlog.ts";
import { plainLayout } from "../lib/trackers/layouts/plain.ts";
import { skillsLayouts } from "../lib/trackers/layouts/skills.ts";
import type { NewStatus, Ticket } from "../lib/trackers/ticket.ts";
import { history } from "./support/history.ts";
import { Repository, scratch } from "./support/repository.ts";

const seeded = (numRuns: number) => ({ seed: 9, numRuns });
const joined = (pieces: string[], glue: string, maxLength: number, minLength = 0) =>
  fc.array(fc.constantFrom(...pieces), { minLength, maxLength }).map((all) => all.join(glue));
const newFile = (name: string): string => join(mkdtempSync(join(scratch, "any-")), name);

/** Where to cut something, as parts of its length. */
const cuts = fc.array(fc.nat(1000), { maxLength: 6 }).map((all) => all.sort((a, b) => a - b));
function pieces(bytes: Buffer, at: number[]): Buffer[] {
  const offsets = at.map((part) => Math.floor((bytes.length * part) / 1000));
  return [0, ...offsets].map((start, i) => bytes.subarray(start, offsets[i]));
}

const LABEL = "ready-for-agent";
const LAYOUTS = {
  plain: plainLayout("tickets", LABEL),
  skills: skillsLayouts(scratch, [".scratch/a"], LABEL)[0],
  backlog: backlogLayout(scratch, "backlog", "none.yml", LABEL),
};
const entry = (key: string, values: string[]) =>
  fc.option(
    fc
      .tuple(fc.constantFrom(...values), fc.constantFrom("", " ", " # status: x", "\n", "\n# labels: [x]"))
      .map(([value, after]) => `${key}:${value}${after}`),
    { nil: "# none", freq: 3 },
  );
const frontMatter = fc
  .tuple(
    entry("title", [" Fix: é", " 'a # b'", " |\n  status: x"]),
    entry("status", [
      "",
      " ~",
      " null",
      ' ""',
      " []",
      " To Do",
      " Done",
      "\n  To Do",
      " 'It''s'",
      " To\n  Do",
      " >\n  x",
    ]),
    entry("labels", ["", " ~", " []", " [ ]", " [a,]", " a", " 'a, b'", ` ${LABEL}, a`, " [wontfix, a]", "\n- a\n- b"]),
    entry("depends_on", [" #2", " [2, 3]", "\n  - 2"]),
  )
  .chain((entries) => fc.shuffledSubarray(entries, { minLength: 4 }))
  .map((entries) => `---\n${entries.join("\n")}\n---\n`);
const BODY = ["", "# Título", "Text 😀 ", "```", "<!--", "-->", "---", "## Notes", "## Comments", "Blocked by: #4"];
const body = joined([...BODY, `Status: ${LABEL}`, "**Status:** draft", "Status:", "Labels: a", "- 5"], "\n", 6);
const ticketText = fc.tuple(fc.option(frontMatter, { nil: "", freq: 3 }), body).map((parts) => parts.join(""));

for (const [name, layout] of Object.entries(LAYOUTS))
  test(`promise 5: a ${name} ticket reads the same however it is saved, and a write changes its status alone`, () => {
    const read = (text: string): Ticket => layout.parse(`${layout.folders[0]}/1-a.md`, text);
    const rest = ({ id, title, blockers, priority, fingerprint, labels = [] }: Ticket) => ({
      ...{ id, title, blockers, priority, fingerprint },
      labels: labels.filter((label) => label !== "wontfix").sort(),
    });
    const comments = (text: string): string[] => text.match(/# (status: x|labels: \[x\]|none)/g) ?? [];
    const status = fc.constantFrom<NewStatus>("queued", "held", "done");
    const saving = fc.tuple(fc.constantFrom("", "\uFEFF"), fc.constantFrom("\n", "\r\n"));
    const property = fc.property(ticketText, status, saving, (text, to, [bom, eol]) => {
      const save = (clean: string): string => bom + clean.replaceAll("\n", eol);
      let before: Ticket;
      try {
        before = read(text);
      } catch (error) {
        assert.ok(error instanceof Failure);
        return fc.pre(false);
      }
      assert.deepEqual(read(save(text)), before);
      // Backlog.md keeps a hold in a label, which says nothing once a task is closed.
      fc.pre(name !== "backlog" || to !== "held" || !/done|dropped/.test(before.status));
      const written = layout.withStatus(text, to);
      if (text.includes("\n")) assert.equal(layout.withStatus(save(text), to), save(written));
      assert.equal(layout.withStatus(written, to), written);
      assert.deepEqual(comments(written), comments(text));
      let after: Ticket;
      try {
        after = read(written);
      } catch (error) {
        // Only a queued ticket is checked for these.
        return assert.match(`${to} ${error}`, /^queued .*(hides a blocker|may mean done)/);
      }
      assert.deepEqual(rest(after), rest(before));
      if (before.status !== "dropped") assert.equal(after.status, to);
    });
    fc.assert(property, seeded(400));
  });

const NAME = [..."aB.é -!*?[]{}(),|+@^$\\\"'#~\n", "**", "e\u0301", "\u200c", "😀"];
const fileName = joined(NAME, "", 4, 1).filter((name) => !/^\.{0,2}$/.test(name.replaceAll("\u200c", "")));
const anyPath = fc.array(fileName, { minLength: 1, maxLength: 3 }).map((names) => names.join("/"));

test("promise 4: a control is held in any folder and any spelling, and so is all that a folder of them holds", async () => {
  const { kindOf } = await controlsOf(await new Repository().open({ AGENT_PROTECTED: "deploy/" }));
  const control = fc.constantFrom("%/Makefile", "%/.envrc", "%/AGENTS.md", ".github/%", ".nightcrew/%", "%/deploy/%");
  const spelling = fc.array(fc.nat(3), { minLength: 12, maxLength: 12 });
  const property = fc.property(control, anyPath, spelling, (pattern, path, ways) => {
    const spelled = pattern.replace(/[a-z]/gi, (letter, i) => {
      const wide = String.fromCharCode(letter.charCodeAt(0) + 0xfee0);
      return [letter, letter.toUpperCase(), `${letter}\u200d`, wide][ways[i % 12]];
    });
    assert.ok(kindOf(spelled.replaceAll("%", () => path)));
  });
  fc.assert(property, seeded(500));
});

test("promise 4: a literal pattern matches its path and what is under it, and nothing beside it", () => {
  const property = fc.property(anyPath, anyPath, (path, more) => {
    const matches = matcher([literal(path)]);
    const paths = [path, `${path}/${more}`, `${path}z`, `z/${path}`, path.replace(/[^/]+$/, "z")];
    assert.deepEqual(paths.map(matches), [true, true, false, false, false]);
  });
  fc.assert(property, seeded(500));
});

test("promise 4: a link that is let through leads to a place in the repository, outside .git", () => {
  const target = joined(["..", ".", "", "a", ".git", ".GIT"], "/", 6, 1);
  let allowed = 0;
  const property = fc.property(joined(["a", "b"], "/", 4, 1), target, (path, to) => {
    if (leavesRepository(path, to)) return;
    allowed++;
    assert.match(posix.resolve("/root", posix.dirname(path), to), /^\/root(\/[ab])*$/);
  });
  fc.assert(property, seeded(500));
  assert.ok(allowed > 50);
});

const SECRET = "made-up-key-0123456789";
guard(SECRET);
const recorded = (...names: string[]): unknown[] =>
  names.flatMap((name) => kitFile(`test/fixtures/events/${name}.jsonl`).trim().split("\n")).map((it) => JSON.parse(it));
const STREAMS = {
  claude: [claude, recorded("claude", "claude-limit")],
  codex: [codex, recorded("codex", "codex-limit")],
  copilot: [copilot, recorded("copilot", "copilot-limit")],
  gemini: [
    gemini,
    [
      ...[SECRET.slice(0, 9), SECRET.slice(9)].map((content) => ({ type: "message", role: "assistant", content })),
      { type: "tool_use", tool_name: "run_shell_command", parameters: { command: "ls é" } },
      { type: "tool_result", output: "a" },
      { type: "result", error: { message: "no" } },
    ],
  ],
  opencode: [
    opencode,
    [
      { type: "text", part: { text: "é 😀" } },
      { type: "tool_use", part: { tool: "bash", state: { input: { command: "ls" }, output: "a" } } },
      { type: "error", error: { name: "APIError", data: { message: "no" } } },
    ],
  ],
} as const;

function transcribe(companion: object, chunks: Buffer[]): { log: string; readings: Reading[] } {
  const [path, readings] = [newFile("pass.log"), [] as Reading[]];
  using transcript = new Transcript(path, companion, (reading) => readings.push(reading));
  const stream = inLines((lines) => transcript.stdout(lines));
  for (const chunk of chunks) stream.write(chunk);
  return { log: readFileSync(path, "utf8"), readings };
}

/** Each copy of a value that has one of its parts replaced. */
function damaged(value: unknown, odd: unknown): unknown[] {
  if (!(value instanceof Object)) return [odd];
  const withPart = (key: string, part: unknown) => Object.assign(structuredClone(value), { [key]: part });
  return [odd, ...Object.entries(value).flatMap(([key, old]) => damaged(old, odd).map((part) => withPart(key, part)))];
}

const ODD = [null, true, -1, 1e300, "500", [500], {}, "__proto__", `\x1b[2J${SECRET}${"x".repeat(400)}`];
const asLines = (events: readonly unknown[], eol = "\n"): Buffer =>
  Buffer.from(events.map((event) => JSON.stringify(event) + eol).join(""));

for (const [name, [companion, events]] of Object.entries(STREAMS)) {
  test(`${name}'s events read the same in any pieces, with CRLF, and among lines that are no events`, () => {
    const whole = transcribe(companion, [asLines(events)]);
    assert.ok(whole.log && !whole.log.replaceAll("\n", "").includes(SECRET));
    const ending = fc.constantFrom("\n", "\r\n", "\nwarning: é\n", '\n{"type":"resu\n', "\n\n[]\n");
    const property = fc.property(cuts, ending, (at, eol) => {
      // Gemini's reader takes any line that opens with a brace for the end of a message.
      fc.pre(name !== "gemini" || !eol.includes("{"));
      assert.deepEqual(transcribe(companion, pieces(asLines(events, eol), at)), whole);
    });
    fc.assert(property, seeded(20));
  });

  test(`whatever a field of ${name}'s events holds, the log is inert and what is heard has the right types`, () => {
    const isCount = (n: unknown): boolean => n === undefined || (Number.isFinite(n) && Number(n) >= 0);
    const isTime = (n: unknown): boolean => isCount(n) && !Number.isNaN(new Date(Number(n ?? 0)).getTime());
    for (const odd of ODD) {
      const { log, readings } = transcribe(companion, [asLines(events.flatMap((event) => damaged(event, odd)))]);
      assert.ok(readings.length > 0 && !log.includes(SECRET) && !log.includes("\x1b"));
      for (const { usage = {}, plan, trouble } of readings) {
        const shown = JSON.stringify({ odd, usage, plan, trouble });
        assert.ok(Object.values(usage).flatMap(Object.values).every(isCount), shown);
        if (plan) assert.ok(plan.window.length <= 200 && isCount(plan.used) && isTime(plan.resetAt), shown);
        if (trouble)
          assert.ok(isCount(trouble.status) && trouble.message.length <= 300 && isTime(trouble.resetAt), shown);
      }
    }
  });
}

const line = (event: object): string => `${JSON.stringify({ v: 1, at: "2026-01-02T00:00:00.000Z", ...event })}\n`;
const usual = history(200).split(/(?<=\n)/);
const RED = { gate: "test", command: "test", reason: "é 😀\n", log: "" };
const rare = ["1", "3"].flatMap((ticket) =>
  [
    { type: "red", commit: "c", red: RED },
    { type: "conflict", files: ["é"] },
    { type: "held", reason: "😀", revision: "r", landable: true },
    { type: "requeued", note: "é" },
    { type: "waiting", reason: "x" },
    { type: "error", message: "x" },
    { type: "outdated" },
    { type: "replaced", branch: "" },
    { type: "published", title: "t", number: 1, url: "u", head: "h", opened: true },
    { type: "pull", state: "closed" },
  ].map((event) => line({ ticket, ...event })),
);
const journalLines = fc.array(
  fc.oneof(
    fc.constantFrom(...usual.filter((it) => !it.includes('"spend"') || it.includes("40000"))),
    fc.constantFrom(...rare, line({ type: "pause", paused: true }), line({ type: "base", commit: "c", red: RED })),
  ),
  { minLength: 1, maxLength: 30, size: "max" },
);

function folded(lines: string[]): State {
  const state = new State();
  for (const text of lines) state.apply(JSON.parse(text));
  return state;
}

test("promise 6: however a journal is split into reads, its state is the fold of its whole lines", () => {
  const property = fc.property(journalLines, cuts, (lines, at) => {
    const journal = new Journal(newFile("journal.jsonl"));
    let whole = 0;
    for (const piece of pieces(Buffer.from(lines.join("")), at)) {
      appendFileSync(journal.path, piece);
      whole += piece.filter((byte) => byte === 10).length;
      assert.deepEqual(journal.read(), folded(lines.slice(0, whole)));
    }
  });
  fc.assert(property, seeded(60));
});

test("promise 6: a line that is torn at any byte costs that event alone, for its writer and for a reader", () => {
  const property = fc.property(journalLines, fc.constantFrom(...rare), fc.nat(), (lines, torn, cut) => {
    const path = newFile("journal.jsonl");
    const [writer, reader] = [new Journal(path), new Journal(path)];
    writeFileSync(path, lines.join(""));
    appendFileSync(path, Buffer.from(torn).subarray(0, cut % (Buffer.byteLength(torn) - 1)));
    reader.read();
    writer.append({ type: "concurrency", agents: 7 });
    const expected = folded([...lines, line({ type: "concurrency", agents: 7 })]);
    for (const journal of [writer, reader, new Journal(path)]) assert.deepEqual(journal.read(), expected);
  });
  fc.assert(property, seeded(60));
});

test("promise 6: a snapshot and the events after it give the fold of any journal, with lines of any length", () => {
  const length = fc.oneof(fc.constant(300_000), fc.integer({ min: 2 ** 20 - 9000, max: 2 ** 20 + 9000 }));
  const property = fc.property(journalLines, length, journalLines, fc.nat(1000), (first, long, then, cut) => {
    const path = newFile("journal.jsonl");
    const padding = line({ type: "ended", padding: "x".repeat(long) });
    const [before = "", after = ""] = pieces(Buffer.from(then.join("")), [cut]);
    writeFileSync(path, first.join("") + padding);
    appendFileSync(path, before);
    new Journal(path).read();
    appendFileSync(path, after);
    assert.ok(loadSnapshot(path));
    assert.deepEqual(new Journal(path).read(), folded([...first, ...then]));
  });
  fc.assert(property, seeded(25));
});
