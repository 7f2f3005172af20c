// One ticket's text: what is read from it, and what a write leaves alone.

import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { parse } from "yaml";
import { resolveBlockers } from "../lib/trackers/blockers.ts";
import { readFrontMatter } from "../lib/trackers/front-matter.ts";
import { isSameTicket, type Ticket } from "../lib/trackers/ticket.ts";
import { parseTicket, withNote, withStatus } from "../lib/trackers/ticket-file.ts";

const LABEL = "ready-for-agent";
const SEEDED = { seed: 12, numRuns: 1000 };
const WORDS = { done: "done", held: "ready-for-human", queued: LABEL };

const read = (text: string, name = "9-work.md"): Ticket => parseTicket(`tickets/${name}`, text, LABEL);
const header = (...lines: string[]): string => ["---", ...lines, "---", ""].join("\n");
const others = [read("# Parse dates, times and zones", "1-parse.md"), read("# Login", "login-page.md")];
const blockersOf = (text: string): string[] | undefined => resolveBlockers([read(text), ...others])[0]?.blockers;

test("ids are text: from the field, else the leading number, else the name", () => {
  for (const id of ["012", "#12", '"012"', "12 # was 11"]) assert.equal(read(header(`id: ${id}`)).id, "12");
  assert.equal(read(header("id: 1.10")).id, "1.10");
  assert.equal(read("", "007-bond.md").id, "7");
  assert.equal(read("", "0.md").id, "0");
  assert.equal(read("", "2fa.md").id, "2fa");
});

test("a title is read as it was typed", () => {
  const titles = ["Fix: login", "Fix #3", "[bug] Crash", "*Bold* move", '"Save" is not "Load"', "- dash", "{{x}} $(x)"];
  for (const title of [...titles, "`x` fails", "@me", "100%", "true", "Größe"])
    assert.equal(read(header(`title: ${title} # a comment`)).title, title);
  assert.equal(read(header("title: 'It''s #1'")).title, "It's #1");
  assert.equal(read(header("title: >-", "  Folded", "  over")).title, "Folded over");
  assert.equal(read("```\n# no\n```\n# Use `x` <!-- why --> ##").title, "Use `x`");
  assert.equal(read("Underlined\n===\n").title, "Underlined");
});

test("keys, statuses and labels match in any spelling", () => {
  for (const text of [
    header("STATUS: Ready For Agent"),
    header("status:ready_for_agent"),
    header('  "status" : ready-for-agent', "  assignee: [@me, @you]"),
    header("labels: bug, Ready-For-Agent"),
    header("base: &s ready-for-agent", "labels:", "# why", "- *s"),
    `${header("title: x")}**Status:** \`ready-for-agent\``,
    "# x\n\n- **Labels**: [bug, ready-for-agent]",
    "# x\n\n## Notes\n\nStatus: 404\n\nStatus: ready-for-agent.",
  ])
    assert.equal(read(text).status, "queued", text);
  assert.equal(read(header("status: Won't fix", `labels: [${LABEL}]`)).status, "dropped");
  assert.equal(read(header(`labels: [${LABEL}, ready-for-human]`)).status, "held");
  assert.equal(read(header("status: constructor")).status, "idle");
});

test("code, HTML comments, quotes and comments set no field", () => {
  const fields = `Status: ${LABEL}\nBlocked by: #1`;
  for (const text of [
    `\`\`\`\n${fields}\n\`\`\``,
    `\`\`\`\`md\n\`\`\`\n${fields}\n\`\`\`\n\`\`\`\``,
    `- ~~~\n  ${fields}\n  ~~~`,
    `a <!--\n${fields}\n-->`,
    `## Comments\n\n${fields}`,
    fields.replace(/^/gm, "> "),
    fields.replace(/^/gm, "    "),
    fields.replace(/.+/g, "`$&`"),
  ])
    assert.deepEqual([read(text).status, read(text).blockers], ["idle", []], text);
  assert.equal(read(`Type \`<!--\` first\n${fields}`).status, "queued");
  assert.equal(read("# x\n\n## Data\n\nModel: User").model, undefined);
});

test("front matter that cannot be trusted is refused, every time, with the cause", () => {
  const laughs = [..."bcdefg"].map((name, i) => `${name}: &${name} [${`*${"abcdef"[i]}, `.repeat(9)}]`);
  const cases: [string, RegExp][] = [
    ["---js\n{ title: (globalThis.ran = true) }\n---\n", /only YAML/],
    ["---\u2028js\n{ title: (globalThis.ran = true) }\n---\n", /only YAML/],
    ["+++\ntitle = 'x'\n+++\n", /only YAML/],
    ["---\ntitle: x\n", /never closed/],
    [header("title: x", "", "labels: [a", "id: 3"), /not valid YAML near line 4/],
    [header("just words"), /near line 2/],
    [header("title: x", "  blocked_by: 3"), /not valid YAML/],
    [header("status: done", `Status: ${LABEL}`), /sets status twice/],
    [header(`status: ${LABEL}`, "priority: urgent"), /high, medium or low, not "urgent"/],
    [header(`a: ${"x".repeat(70_000)}`), /64 KB/],
    [header(`a: ${"[".repeat(30)}${"]".repeat(30)}`), /nested deeper/],
    [header(`a: ${"[".repeat(20_000)}${"]".repeat(20_000)}`), /nested deeper/],
    [header("a: &a [x]", ...laughs), /alias/],
    [header("a: &a x", `b: [${"*a, ".repeat(200)}]`), /more than 100 aliases/],
    [`Status: ${LABEL}\n\`\`\`\nlog\n\nBlocked by: #1`, /never closed, and hides a blocker/],
  ];
  for (const [text, cause] of [...cases, ...cases]) assert.throws(() => read(text), cause);
  assert.equal("ran" in globalThis, false);
});

test("plain front matter reads the same without the YAML parser as with it", () => {
  const words = fc.stringMatching(/^[a-m0-9][a-m0-9 ./()'-]{0,8}$/);
  const value = fc.oneof(
    fc.array(words, { minLength: 1, maxLength: 2 }).map((items) => items.join(",")),
    fc.array(words, { maxLength: 3 }).map((items) => `[${items.join(", ")}]`),
  );
  const property = fc.property(value, (typed) => {
    const expected = [parse(`a: ${typed}`, { schema: "failsafe" }).a].flat();
    assert.deepEqual(readFrontMatter(header(`a: ${typed}`)).header?.fields[0]?.values, expected);
  });
  fc.assert(property, SEEDED);
});

test("blockers are named by number, path or title, and what names nothing stays", () => {
  const cases: Record<string, string[]> = {
    "001, #2 and ticket 3": ["1", "2", "3"],
    "tickets/1-parse.md": ["1"],
    "[the parser](./1-parse.md)": ["1"],
    "Parse dates, times and zones": ["1"],
    "01 — Dates, times and so on": ["1"],
    "#1, login-page": ["1", "login-page"],
    "#1 (dates, mostly), legal sign-off": ["1", "legal sign-off"],
    "#1 the parser, 4": ["1", "4"],
    "other/repo#1": ["other/repo#1"],
    "#1 to #4": ["#1 to #4"],
    "None — can start at once": [],
    "none, except 4": ["4"],
    "n/a": [],
  };
  for (const [typed, ids] of Object.entries(cases)) assert.deepEqual(blockersOf(`Blocked by: ${typed}`), ids, typed);
  assert.deepEqual(blockersOf("Blocked by CORS, the request fails.\nDepends on the locale."), []);
  assert.deepEqual(blockersOf("- Blocked by:\n- Owner: me"), []);
  assert.deepEqual(blockersOf("Blocked by: #1\n\n- Step one\n- Step two"), ["1"]);
  assert.deepEqual(blockersOf("## Blocked by\n\n- #1\n\nPriority: low\n\n## Steps\n\n- 2"), ["1"]);
  assert.deepEqual(blockersOf(header("blocked_by: # 1", "depends_on: [2] # 3 is optional")), ["1", "2"]);
});

const saving = fc
  .tuple(fc.constantFrom("", "\uFEFF"), fc.constantFrom("\n", "\r\n", "\r"), fc.constantFrom("", "\n", "\n\n"))
  .map(
    ([bom, eol, end]) =>
      (text: string) =>
        bom + (text + end).replaceAll("\n", eol),
  );

test("a blocker is never dropped, however it is written", () => {
  const spelling = fc.constantFrom("N", "#N", "0N", "#N (the parser)", "N - parser", "ticket N");
  const blockers = fc.uniqueArray(fc.tuple(fc.integer({ min: 1, max: 99 }), spelling), {
    minLength: 1,
    maxLength: 4,
    selector: ([id]) => id,
  });
  const layout = fc.constantFrom<(key: string, items: string[]) => string>(
    (key, items) => header(`${key}: ${items.join(", ")}`),
    (key, items) => header(`${key}:[${items.join(",")}] # why`),
    (key, items) => header(`${key}:`, ...items.flatMap((item) => ["# why", `  - ${item}`])),
    (key, items) => header(...items.map((item) => `${key}: "${item}"`)),
    (key, items) => `${key}: ${items.join(" and ")}.`,
    (key, items) => `${key} ${items.join("; ")}`,
    (key, items) => `**${key}:** ${items.join(",\n")}`,
    (key, items) => `**${key}**\n\n${items.map((item, i) => `${i + 1}. ${item}`).join("\n")}`,
    (key, items) => `- ${key}:\n${items.map((item) => `    - [ ] ${item}`).join("\n")}`,
    (key, items) => `${key}:\n${items.join(", ")}`,
    (key, items) => `## ${key}\n\n${items.map((item) => `\`${item}\``).join("\n\n")}`,
    (key, items) => `## ${key}: ${items.join(" & ")}`,
    (key, items) => `${key}\n---\n${items.join("\n")}`,
  );
  const key = fc.constantFrom("Blocked by", "blocked_by", "BLOCKED-BY", "dependsOn", "Depends on", "Blockers");
  const property = fc.property(blockers, layout, key, saving, (named, lay, name, save) => {
    const items = named.map(([id, form]) => form.replace("N", String(id)));
    assert.deepEqual(
      blockersOf(save(lay(name, items))),
      named.map(([id]) => String(id)),
    );
  });
  fc.assert(property, SEEDED);
});

const around = fc.subarray(["title: 'status: x'", "# Comments", "owner: ops # status: x", "meta:\n  status: keep"]);
const prose = fc
  .subarray([
    "# Café $&",
    "```\nStatus: keep\n```",
    "<!-- Status: keep -->",
    "## Blocked by\n- #1",
    "Text\n## Log\nStatus: 404",
  ])
  .map((blocks) => blocks.join("\n\n"));
const ending = fc.constantFrom("", "\n\n## Comments\n\nStatus: keep", "\n```\nleft open", "\n<!-- left open");

/** A ticket with % where its status is. */
const withSlot = fc.oneof(
  fc
    .tuple(
      around,
      fc.constantFrom("status: %", "Status :  % # was draft", 'status: "%"', "'status': '%'  ", "status:%"),
      prose,
      ending,
    )
    .map(([lines, slot, body, end]) => header(...lines, slot) + body + end),
  fc
    .tuple(fc.constantFrom("status: [%]", "status: # draft\n  - %", "status: >-\n  %"), around, prose)
    .map(([slot, lines, body]) => header(slot, ...lines) + body),
  fc
    .tuple(fc.constantFrom("Status: %", "**Status:** `%`", "- **Status: %**", "status: %. <!-- x -->"), prose, ending)
    .map(([slot, body, end]) => `${slot}\n\n${body}${end}`),
);
const withNoStatus = fc
  .tuple(
    fc.oneof(
      fc.constantFrom(
        "",
        `Labels: ${LABEL}\n\n`,
        header(),
        header("status:"),
        header("status: # none"),
        header("  a: b"),
      ),
      around.map((lines) => header(...lines, `labels: [${LABEL}]`)),
    ),
    prose,
    ending,
  )
  .map((parts) => parts.join(""));
const status = fc.constantFrom(...Object.entries(WORDS));
const fieldsOf = ({ text: _text, revision: _revision, ...fields }: Ticket): object => fields;

test("promise 5: writing a status changes that value and no other byte", () => {
  const before = fc.constantFrom(LABEL, "Ready For Agent", "draft");
  const property = fc.property(withSlot, saving, before, status, (text, save, old, [name, word]) => {
    const saved = save(text.replace("%", old));
    const written = withStatus(saved, word, LABEL);
    assert.equal(written, save(text.replace("%", word)));
    assert.deepEqual(fieldsOf(read(written)), { ...fieldsOf(read(saved)), status: name });
  });
  fc.assert(property, SEEDED);
});

test("a ticket with no status gains one, loses nothing, and keeps its fingerprint", () => {
  const property = fc.property(withNoStatus, saving, status, (text, save, [name, word]) => {
    const saved = save(text);
    const written = withStatus(saved, word, LABEL);
    let kept = 0;
    while (kept < saved.length && saved[kept] === written[kept]) kept++;
    assert.ok(written.endsWith(saved.slice(kept)));
    if (saved.includes("\r\n")) assert.doesNotMatch(written, /(?<!\r)\n/);
    assert.deepEqual(fieldsOf(read(written)), { ...fieldsOf(read(saved)), status: name });
  });
  fc.assert(property, SEEDED);
});

test("a note sets no field and keeps the fingerprint, whatever it says", () => {
  const line = fc.constantFrom(`Status: ${LABEL}`, "Blocked by: #7", "```", "-->", "---", "# Title", "Model: big");
  const notes = fc.array(
    fc.array(line).map((lines) => lines.join("\n")),
    { minLength: 1, maxLength: 2 },
  );
  const ticket = fc.oneof(
    withNoStatus,
    withSlot.map((text) => text.replace("%", "ready-for-human")),
  );
  const property = fc.property(ticket, saving, notes, (text, save, added) => {
    const written = added.reduce(withNote, save(text));
    assert.ok(written.startsWith(save(text)));
    assert.deepEqual(fieldsOf(read(written)), fieldsOf(read(save(text))));
  });
  fc.assert(property, SEEDED);
});

test("an edited or renamed ticket is the same ticket, and a new one with its id is not", () => {
  const { fingerprint } = read(`${header("title: A")}one`);
  assert.notEqual(read(`${header("title: A")}two`).fingerprint, fingerprint);
  assert.ok(isSameTicket(fingerprint, read(`${header("title: A")}two`).fingerprint));
  assert.ok(isSameTicket(fingerprint, read(`${header("title: A")}one`, "9-renamed.md").fingerprint));
  assert.ok(!isSameTicket(fingerprint, read(`${header("title: B")}two`, "9-other.md").fingerprint));
});

// A pattern that went back over its input would take many minutes here.
test("a blocker is still found beside a megabyte of pasted noise", () => {
  for (const unit of ["\n", " ", "0", "[", "(", "`", "#", "*", "-\n", "<!--"]) {
    for (const start of ["", "Blocked by: ", "Owner: x"]) {
      const text = `Blocked by: #1\n\n${start}${unit.repeat(1e6 / unit.length)}x`;
      assert.equal(blockersOf(text)?.[0], "1");
    }
  }
});
