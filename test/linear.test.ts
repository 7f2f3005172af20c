import assert from "node:assert/strict";
import test from "node:test";
import { parse, validate } from "graphql";
import { Fatal, Outage } from "../lib/failure.ts";
import { FRESH } from "../lib/progress.ts";
import { planQueue } from "../lib/queue.ts";
import { Linear } from "../lib/trackers/linear/client.ts";
import { QUERIES } from "../lib/trackers/linear/queries.ts";
import { linearTracker } from "../lib/trackers/linear/tracker.ts";
import { isSameTicket } from "../lib/trackers/ticket.ts";
import { ANN, complexity, fakeLinear, person, refusal } from "./support/linear/fake.ts";
import { schema } from "./support/linear/schema.ts";

const CONFIG = { AGENT_LABEL: "ready-for-agent", AGENT_IDLE_SLEEP: 15, AGENT_LINEAR_TEAM: "" };

/** The clock stands still until `later` moves it. */
async function workspace(t, { teams, timeoutMs, ...config } = {}) {
  const fake = await fakeLinear(teams);
  t.after(fake.close);
  Object.assign(process.env, fake.env);
  let now = Date.now();
  t.mock.method(Date, "now", () => now);
  const start = () => linearTracker({ ...CONFIG, ...config }, new Linear(timeoutMs));
  const tracker = start();
  const later = (seconds = 60) => (now += seconds * 1000);
  const queue = async () => planQueue(await tracker.list(), () => ({ progress: FRESH, taken: false }));
  const states = async () => Object.fromEntries((await queue()).map(({ ticket, state }) => [ticket.id, state]));
  return { fake, tracker, start, later, queue, states };
}

const labelsOf = (issue) => issue.labels.map(({ name }) => name);
const bodiesOf = (issue) => issue.comments.map(({ body }) => body);

test("every query and mutation is valid in Linear's schema, and under its limit of complexity", () => {
  for (const [name, query] of Object.entries(QUERIES)) {
    assert.deepEqual(validate(schema, parse(query)).map(String), [], name);
    assert.ok(complexity(parse(query).definitions[0]) < 10_000, name);
  }
  for (const wrong of [
    "{ issues { nodes { nope } } }",
    "{ issue { id } }",
    "{ issues(filter: { title: { eq: 1 } }) { nodes { id } } }",
    "query ($id: ID!) { issue(id: $id) { id } }",
  ])
    assert.equal(validate(schema, parse(wrong)).length, 1, wrong);
});

test("the queue is the open issues with the label, by priority, with their model and runtime", async (t) => {
  const { fake, queue } = await workspace(t, { AGENT_LABEL: "Ready-For-Agent" });
  fake.label("codex", { parent: { name: "Runtime" } });
  fake.add("Low", { priority: 4 });
  fake.add("None", { labels: ["ready-for-agent", "model: vendor/big:1", "codex"] });
  fake.add("Urgent", { priority: 1 });
  fake.add("Unlabelled", { labels: [] });
  fake.add("Finished", { state: "Shipped" });
  fake.add("Archived", { archivedAt: "2027-01-01" });
  fake.add("A person's", { labels: ["ready-for-agent", "Human only"] });
  assert.deepEqual(
    (await queue()).map(({ ticket, state, reason }) => [ticket.title, state, reason, ticket.model, ticket.runtime]),
    [
      ["Urgent", "ready", "", undefined, undefined],
      ["None", "ready", "", "vendor/big:1", "codex"],
      ["Low", "ready", "", undefined, undefined],
      ["A person's", "idle", "labelled human-only", undefined, undefined],
    ],
  );
});

test("among several teams one must be chosen, and no other is worked or written to", async (t) => {
  const teams = ["ENG", "OPS"];
  const unset = await workspace(t, { teams });
  await assert.rejects(unset.tracker.list(), /set AGENT_LINEAR_TEAM .* ENG, OPS/);
  const wrong = await workspace(t, { teams, AGENT_LINEAR_TEAM: "WEB" });
  await assert.rejects(wrong.tracker.list(), /AGENT_LINEAR_TEAM is "WEB".* ENG, OPS/);

  const { fake, tracker, states } = await workspace(t, { teams, AGENT_LINEAR_TEAM: "ops" });
  const theirs = fake.add("Theirs");
  fake.relate(theirs, "blocks", fake.add("Ours", { team: "OPS" }));
  const ticket = await tracker.read("ENG-1");
  assert.equal(ticket.status, "idle");
  assert.deepEqual(await states(), { "OPS-1": "blocked" });
  await assert.rejects(tracker.update(ticket, "done"), /team OPS has no issue ENG-1/);
  await assert.rejects(tracker.progress("ENG-1", "Working", true), /team OPS has no issue ENG-1/);
  assert.deepEqual([theirs.state.name, theirs.comments], ["Todo", []]);
});

test("relations, open children and Blocked by lines block, and a canceled blocker keeps blocking", async (t) => {
  const { fake, queue } = await workspace(t);
  const [open, done, canceled, trashed] = [
    {},
    { state: "Shipped", archivedAt: "2027-01-01" },
    { state: "Canceled" },
    { archivedAt: "2027-01-01" },
  ].map((more) => fake.add("Blocker", { labels: [], ...more }));
  const related = fake.add("Related");
  for (const blocker of [open, done, canceled, trashed]) fake.relate(blocker, "blocks", related);
  fake.relate(open, "related", fake.add("Free"));
  fake.add("Parent", { children: [open, done, canceled] });
  const elsewhere = "https://linear.app/other/issue/ENG-2";
  const description = `Blocked by: [ENG-1](${open.url}), eng-2, ENG-99, ${elsewhere}, tickets/a\\_b.md\n\n\`Blocked by: ENG-3\``;
  fake.add("Typed", { description });

  const entries = new Map((await queue()).map((entry) => [entry.ticket.title, entry]));
  assert.deepEqual(entries.get("Related").blockedBy.sort(), ["ENG-1", "ENG-3", "ENG-4"]);
  assert.match(entries.get("Related").reason, /ENG-3, which was closed without being done/);
  assert.equal(entries.get("Free").state, "ready");
  assert.deepEqual(entries.get("Parent").blockedBy, ["ENG-1"]);
  assert.deepEqual(entries.get("Typed").blockedBy, ["ENG-1", "ENG-99", elsewhere, "tickets/a_b.md"]);
});

test("every page is read: of issues, and of one issue's labels, relations, children and comments", async (t) => {
  const { fake, tracker } = await workspace(t);
  const many = Array.from({ length: 120 }, (_, i) => fake.add(`Issue ${i}`));
  const labels = ["ready-for-agent", ...many.slice(0, 12).map(({ title }) => title)];
  const big = fake.add("Big", { labels, children: many.slice(0, 15) });
  for (const issue of many.slice(15)) fake.relate(issue, "blocks", big);
  for (const { title } of many) fake.comment(big, title);

  const { tickets } = await tracker.list();
  assert.equal(tickets.filter(({ status }) => status === "queued").length, 121);
  assert.equal(tickets.find(({ title }) => title === "Big").blockers.length, 120);
  assert.equal(fake.requests.filter(({ name }) => name === "Issues").length, 3);
  const { text } = await tracker.read(big.identifier);
  assert.deepEqual(
    text.match(/Issue \d+/g),
    many.map(({ title }) => title),
  );
});

test("looking every second stays within half of Linear's limits, however long the queue", async (t) => {
  for (const size of [1, 120]) {
    const { fake, tracker, later } = await workspace(t);
    for (let i = 0; i < size; i++) fake.add("Issue");
    await Promise.all([tracker.list(), tracker.list()]);
    const look = fake.requests.filter(({ name }) => name === "Issues");
    assert.equal(look.length, Math.ceil(size / 50));
    const before = fake.requests.length;
    let seconds = 0;
    for (; fake.requests.length === before; seconds++) {
      later(1);
      await tracker.list();
    }
    assert.ok(size === 1 ? seconds === 15 : seconds > 15, `looked again after ${seconds} s`);
    assert.ok((look.length * look[0].points * 3600) / seconds <= 1_500_000);
  }
});

test("only members' visible words reach an agent", async (t) => {
  const { fake, tracker } = await workspace(t);
  const issue = fake.add("Title", { description: "Keep `<!-- code -->`.<!-- SECRET\nBlocked by: ENG-7 -->" });
  fake.comment(issue, "First<!-- SECRET -->");
  for (const by of [
    { externalUser: { id: "x" } },
    { botActor: { type: "slack" } },
    { user: ANN, botActor: { type: "github" } },
    { user: ANN, externalUser: { id: "x" } },
    { user: person("Bot", { app: true }) },
    { user: person("Guest", { guest: true }) },
  ])
    fake.comment(issue, "SECRET", by);
  await tracker.progress("ENG-1", "SECRET", false);
  fake.comment(issue, "Second");
  assert.equal(
    (await tracker.read("ENG-1")).text,
    "# Title\n\nKeep `<!-- code -->`.\n\n## Comments\n\n**Ann, 2027-01-01:** First\n\n**Ann, 2027-01-01:** Second\n",
  );
});

test("an issue from outside is queued only by a member's label, and only until a stranger edits it", async (t) => {
  const { fake, tracker, later, states } = await workspace(t);
  const bot = { botActor: { type: "github" } };
  const outsiders = [
    { creator: null },
    bot,
    { externalUserCreator: { id: "x" } },
    { asksExternalUserRequester: { id: "x" } },
  ];
  const [issue] = outsiders.map((by) => fake.add("From a template", by));
  assert.deepEqual(Object.values(await states()), ["idle", "idle", "idle", "idle"]);
  await assert.rejects(tracker.update(await tracker.read("1"), "queued"), /a member must read it/);

  const relabel = { remove: ["ready-for-agent"], add: ["ready-for-agent"] };
  for (const [change, by, expected] of [
    [relabel, bot, "idle"],
    [relabel, undefined, "ready"],
    [{ description: "A member's edit" }, undefined, "ready"],
    [{ description: "A stranger's edit" }, bot, "idle"],
    [relabel, undefined, "ready"],
    [{ title: "A stranger's title" }, bot, "idle"],
  ]) {
    fake.edit(issue, change, by);
    later();
    assert.equal((await states())["ENG-1"], expected, JSON.stringify([change, by]));
  }
});

test("an issue is read by its id, number or address, and what a read finds shows in the queue", async (t) => {
  const { fake, tracker, states } = await workspace(t);
  const [first, second, third] = ["A", "B", "C"].map((title) => fake.add(title));
  const listed = (await tracker.list()).tickets.find(({ id }) => id === "ENG-1");
  for (const typed of ["ENG-1", "eng-1", "1", "#1", first.url]) assert.deepEqual(await tracker.read(typed), listed);
  for (const typed of ["ENG-9", "some words", first.url.replace("acme", "other")])
    assert.equal(await tracker.read(typed), undefined);

  fake.edit(first, { title: "New", description: "Words" });
  const edited = await tracker.read("ENG-1");
  assert.notEqual(edited.fingerprint, listed.fingerprint);
  assert.ok(isSameTicket(edited.fingerprint, listed.fingerprint));

  fake.edit(first, { state: "Duplicate" });
  fake.edit(second, { was: "ENG-2", identifier: "OPS-1", team: { id: "ops", key: "OPS" } });
  fake.issues.splice(fake.issues.indexOf(third), 1);
  for (const id of ["1", "2", "3"]) await tracker.read(id);
  assert.deepEqual(await states(), { "ENG-1": "idle" });
});

test("a hold keeps the queue label and adds a comment, and removing its label queues it again", async (t) => {
  const { fake, tracker, later, states } = await workspace(t, { teams: ["ENG", "OPS"], AGENT_LINEAR_TEAM: "ENG" });
  fake.label("needs-decision", { team: fake.add("Theirs", { team: "OPS" }).team });
  fake.label("Ready-For-Human");
  const issue = fake.add("Work");
  const [ticket] = (await tracker.list()).tickets;

  await tracker.update(ticket, "asked", "Which colour?");
  assert.deepEqual([labelsOf(issue), await states()], [["ready-for-agent", "needs-decision"], { "ENG-1": "held" }]);
  fake.comment(issue, "Blue");
  fake.edit(issue, { remove: ["needs-decision"] });
  later();
  assert.deepEqual(await states(), { "ENG-1": "ready" });
  const answered = await tracker.read("ENG-1");
  assert.match(answered.text, /Which colour\?[\s\S]*Blue/);
  assert.notEqual(answered.revision, ticket.revision);
  assert.equal(answered.fingerprint, ticket.fingerprint);

  await tracker.update(ticket, "held", "x".repeat(100_000));
  assert.deepEqual(labelsOf(issue), ["ready-for-agent", "Ready-For-Human"]);
  assert.match(bodiesOf(issue)[2], /^\*\*Nightcrew:\*\* x{19000,20000}\n\n\(cut to fit\)$/);
  fake.edit(issue, { state: "Canceled" });
  await tracker.update(ticket, "queued");
  assert.deepEqual([labelsOf(issue), issue.state.name], [["ready-for-agent"], "Todo"]);
  assert.deepEqual(await states(), { "ENG-1": "ready" });
});

test("a landing completes the issue and frees its dependant at once, even during a slow look", async (t) => {
  const { fake, tracker, later, states } = await workspace(t);
  const first = fake.add("First");
  fake.relate(first, "blocks", fake.add("Second"));
  const ticket = await tracker.read("ENG-1");
  assert.deepEqual(await states(), { "ENG-1": "ready", "ENG-2": "blocked" });
  later();
  fake.faults.push(async ({ reply, answer }) => {
    const stale = await answer();
    await tracker.update(ticket, "done");
    reply(200, stale);
  });
  assert.deepEqual(await states(), { "ENG-1": "done", "ENG-2": "ready" });
  assert.equal(first.state.name, "Shipped");
});

test("progress starts the issue and edits one comment, across restarts, unless a person deletes it", async (t) => {
  const { fake, tracker, start } = await workspace(t);
  const issue = fake.add("Work");
  fake.comment(issue, "**Nightcrew progress** is slow");
  await Promise.all(["implement", "review"].map((step) => tracker.progress("ENG-1", step, true)));
  assert.equal(issue.state.name, "Doing");
  const before = fake.requests.length;
  await tracker.progress("ENG-1", "review", true);
  assert.equal(fake.requests.length, before);

  fake.edit(issue, { state: "In Review" });
  await start().progress("ENG-1", "repair", true);
  assert.equal(issue.state.name, "In Review");
  assert.deepEqual(bodiesOf(issue), ["**Nightcrew progress** is slow", "**Nightcrew progress**\n\nrepair"]);

  issue.comments.length = 0;
  fake.edit(issue, { state: "Canceled" });
  await tracker.progress("ENG-1", "land", true);
  assert.deepEqual([bodiesOf(issue), issue.state.name], [["**Nightcrew progress**\n\nland"], "Canceled"]);
});

test("a follow-up goes to triage, unqueued and once, even if Linear's answer is lost", async (t) => {
  const { fake, tracker } = await workspace(t);
  const origin = { id: fake.add("Tidy up", { state: "Shipped" }).identifier };
  const loseAnswer = async ({ name, answer, reply }) => {
    if (name !== "CreateIssue") return fake.faults.push(loseAnswer) && false;
    await answer();
    reply(502, "Bad gateway");
  };
  fake.faults.push(loseAnswer);
  await assert.rejects(tracker.propose("Tidy up", "Soon\nBlocked by: ENG-9", origin), /HTTP 502/);
  assert.equal(await tracker.propose("tidy  UP", "Again", origin), "ENG-2");
  assert.deepEqual(await Promise.all([1, 2].map(() => tracker.propose("More", "", origin))), ["ENG-3", "ENG-3"]);
  const filed = fake.issues[1];
  assert.deepEqual([fake.issues.length, labelsOf(filed), filed.state.name], [3, ["needs-triage"], "Triage"]);
  assert.match(filed.description, /ENG-1:\n\n> Soon\n> Blocked by: ENG-9$/);
});

test("each way that Linear can fail is named, is not tried again every second, and passes", async (t) => {
  const { fake, tracker, later, states } = await workspace(t);
  fake.add("Work");
  await tracker.list();
  const empty = { page: { nodes: [], pageInfo: { hasNextPage: false } } };
  const stuck = { page: { nodes: [], pageInfo: { hasNextPage: true, endCursor: "a" } } };
  for (const [times, fault, expected] of [
    [3, ({ reply }) => reply(503, "Down"), /Linear answered with HTTP 503/],
    [3, ({ response }) => response.destroy(), /cannot reach Linear at 127\.0\.0\.1/],
    [1, ({ reply }) => reply(200, { data: empty, errors: [{ message: "Partly" }] }), /Linear said: Partly/],
    [1, ({ response }) => response.end("<html>"), /not GraphQL; check LINEAR_API_URL/],
    [1, ({ reply }) => reply(307, "", { location: fake.env.LINEAR_API_URL }), /HTTP 307/],
    [2, ({ reply }) => reply(200, { data: stuck }), /the same page twice/],
  ]) {
    later();
    fake.faults.push(...Array(times).fill(fault));
    for (const _ of [1, 2]) await assert.rejects(tracker.list(), expected);
  }
  later();
  fake.faults.push(({ reply }) => reply(502, "Once"));
  assert.deepEqual(await states(), { "ENG-1": "ready" });
});

test("a Linear that never answers is given up on", async (t) => {
  const { fake, tracker } = await workspace(t, { timeoutMs: 100 });
  fake.faults.push(() => {});
  await assert.rejects(tracker.list(), /gave no answer in 0.1 s/);
});

test("after a rate limit nothing is sent for a while, and never for more than 15 minutes", async (t) => {
  const { fake, tracker, later } = await workspace(t);
  fake.add("Work");
  for (const [headers, seconds] of [
    [{}, 60],
    [{ "retry-after": "99999" }, 900],
  ]) {
    fake.faults.push(({ reply }) => reply(400, refusal("RATELIMITED"), headers));
    await assert.rejects(tracker.read("1"), Outage);
    later(seconds - 1);
    await assert.rejects(tracker.read("1"), /rate limit is used up; the next try is at/);
    later(1);
    assert.equal((await tracker.read("1")).id, "ENG-1");
  }
});

test("a missing or refused key, or a bad address, ends the run and says which", async (t) => {
  const { fake, start } = await workspace(t);
  for (const [env, expected] of [
    [{ LINEAR_API_KEY: "" }, /LINEAR_API_KEY is not set/],
    [{ LINEAR_API_KEY: "lin_api_wrong" }, /Linear refused LINEAR_API_KEY/],
    [{ LINEAR_API_URL: "127.0.0.1/graphql" }, /LINEAR_API_URL must be an address/],
  ]) {
    Object.assign(process.env, fake.env, env);
    await assert.rejects(start().list(), (error) => error instanceof Fatal && expected.test(error.message));
  }
});
