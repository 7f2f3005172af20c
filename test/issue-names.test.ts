import assert from "node:assert/strict";
import test from "node:test";
import { resolveBlockers } from "../lib/trackers/blockers.ts";
import { parseTicket } from "../lib/trackers/ticket-file.ts";

const LINEAR = "https://linear.app/acme/issue/ENG-12/parse-dates";
const GITHUB = "https://github.com/acme/web/issues/3";
const NAMES = ["ENG-12", LINEAR, GITHUB, `${GITHUB}#issuecomment-7`, "acme/web.js#3", "tickets/3_parser.md"];

const blockersOf = (text) => resolveBlockers([parseTicket("tickets/9-a.md", text, "ready-for-agent")])[0].blockers;

test("a name from another tracker survives whole, wherever a blocker can be typed", () => {
  for (const name of NAMES) {
    for (const text of [
      `---\nblocked_by: ${name}\n---\n`,
      `---\nblocked_by: [${name}]\n---\n`,
      `---\nblocked_by:\n  - ${name}\n---\n`,
      `Blocked by: ${name}.`,
      `Blocked by ${name}`,
      `**Blocked by:** \`${name}\``,
      `## Blocked by\n\n- ${name}`,
    ])
      assert.deepEqual(blockersOf(text), [name], text);
  }
  assert.deepEqual(blockersOf(`Blocked by: ${NAMES.join(", ")} and #4`), [...NAMES, "4"]);
});

test("links and descriptions give the issue, and drop none", () => {
  for (const [typed, expected] of [
    [`[ENG-12](${LINEAR}), [the parser](<${GITHUB}>)`, [LINEAR, GITHUB]],
    [`<${GITHUB}>`, [GITHUB]],
    ["ENG-12 (UTF-8 dates), acme/web#3: dates, times and zones", ["ENG-12", "acme/web#3"]],
    [`${LINEAR} — Parse dates`, [LINEAR]],
    ["ENG-1 ENG-2", ["ENG-1", "ENG-2"]],
    ["ENG-1 to ENG-5", ["ENG-1 to ENG-5"]],
    ["None, except ENG-12", ["ENG-12"]],
    ["#4 (and so acme/web#3)", ["4", "acme/web#3"]],
  ])
    assert.deepEqual(blockersOf(`Blocked by: ${typed}`), expected, typed);
});
