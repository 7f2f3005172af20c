import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { FRESH } from "../lib/progress.ts";
import { planQueue } from "../lib/queue.ts";
import type { Listing, Ticket } from "../lib/trackers/ticket.ts";
import { type Finding, hasCriteria, lintQueue } from "../lib/views/queue-lint.ts";

function ticket(id: number, blockers: (number | string)[] = [], more: Partial<Ticket> = {}): Ticket {
  const same = { title: "", text: "- [ ] Works", file: `${id}.md`, priority: 1, fingerprint: "", revision: "" };
  return { ...same, id: String(id), status: "queued", blockers: blockers.map(String), ...more };
}

function lint(tickets: Ticket[], more: Partial<Listing> = {}, whole?: Ticket): Promise<Finding[]> {
  const listing = { tickets, problems: [], ...more };
  const entries = planQueue(listing, () => ({ progress: FRESH, taken: false }));
  return lintQueue(
    entries,
    listing,
    async ({ id }) => (id === whole?.id ? whole : undefined),
    () => false,
  );
}

test("open tickets are linted, queued or not, and a blocker is unknown only if no tracker has it", async () => {
  const findings = await lint(
    [
      ticket(1, [2], { status: "idle" }),
      ticket(2, [1], { status: "held" }),
      ticket(3, [3, 9, 99, "ENG-1", "ENG-2"]),
      ticket(4, [4, 99], { status: "done", text: "" }),
      ticket(5, [5, 99], { status: "dropped", text: "" }),
      ticket(6, [], { text: "Make it better" }),
      ticket(7, [], { text: "Its criteria are in a comment" }),
    ],
    {
      problems: [{ id: "9", file: "9.md", message: "" }],
      outside: new Map([
        ["ENG-1", { status: "idle" }],
        ["ENG-2", { status: "unknown" }],
      ]),
    },
    ticket(7, [], { text: "Text\n\n## Comments\n\nHello\n\n## Agent Brief\n\n- [ ] Works" }),
  );
  assert.deepEqual(findings.map(({ kind, id, message }) => `${kind} ${id}: ${message}`).sort(), [
    "cycle 1: it waits for 2, in the cycle 2, 1",
    "cycle 3: it waits for itself",
    'no-criteria 6: it has no checklist and no "Acceptance criteria" section',
    'unknown-blocker 3: it waits for "99", which is no known ticket',
    'unknown-blocker 3: it waits for "ENG-2", which is no known ticket',
  ]);
});

test("each cycle that is reported is one, and none is left once those blockers are removed", async () => {
  const graph = fc.array(fc.uniqueArray(fc.nat(5), { maxLength: 3 }), { minLength: 6, maxLength: 6 });
  const inCycles = (tickets: Ticket[]): string[] =>
    planQueue({ tickets, problems: [] }, () => ({ progress: FRESH, taken: false }))
      .filter(({ reason }) => reason.includes("cycle"))
      .map((entry) => entry.ticket.id);
  const property = fc.asyncProperty(graph, async (blockers) => {
    const tickets = blockers.map((ids, id) => ticket(id, ids));
    const before = inCycles(tickets);
    for (const { id, message } of await lint(tickets)) {
      assert.ok(before.includes(id));
      const { blockers } = tickets[Number(id)] as Ticket;
      blockers.splice(blockers.indexOf(/\d/.exec(message)?.[0] ?? id), 1);
    }
    assert.deepEqual(inCycles(tickets), []);
  });
  await fc.assert(property, { seed: 12, numRuns: 500 });
  const ring = Array.from({ length: 20_000 }, (_, i) => ticket(i, [(i + 1) % 20_000]));
  assert.match((await lint(ring))[0]?.message ?? "", /and 19990 more$/);
});

test("acceptance criteria are a checklist, or words under that name", () => {
  for (const text of [
    "1. [x] Works",
    "## Acceptance Criteria (all of them)\r\n\r\n### Rows\r\n\r\nThey sort.",
    "**Done when:** `make test` passes",
    "---\nacceptance_criteria:\n  - It sorts\n---",
    "# Definition of done\n\n```\nmake test\n```",
    "## Blocked by\n- [ ] #1\n## Steps\n- [ ] Sort",
  ])
    assert.equal(hasCriteria(text), true, text);
  for (const text of [
    "Acceptance criteria are still to come.",
    "## Acceptance Criteria\n<!-- AC:BEGIN -->\n- [ ]\n<!-- AC:END -->\n\n## Notes\n\nText",
    "## Definition of Done\n<!-- DOD:BEGIN -->\n- [ ] #1 Tests pass\n<!-- DOD:END -->",
    "## Blocked by\n\n- [ ] #1",
    "```\n- [ ] An example\n```\n\n## Comments\n\n- [ ] A reviewer's list",
  ])
    assert.equal(hasCriteria(text), false, text);
});
