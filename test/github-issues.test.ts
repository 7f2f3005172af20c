import assert from "node:assert/strict";
import { type TestContext, test } from "node:test";
import { hold, requeue } from "../lib/hold.ts";
import { readQueue } from "../lib/tickets.ts";
import { createLabels } from "../scripts/setup/labels.ts";
import { onGitHub, useEnv } from "./support/github/scene.ts";
import * as shapes from "./support/github/shapes.ts";
import { Repository } from "./support/repository.ts";

const READY = "ready-for-agent";

async function scene(t: TestContext, env: Record<string, string> = {}) {
  const { fake, project } = await onGitHub(t);
  const run = await project.open(env);
  const { tracker } = run;
  const now = performance.now.bind(performance);
  let skipped = 0;
  t.mock.method(performance, "now", () => now() + skipped);
  const wait = (seconds: number = 15): void => {
    skipped += seconds * 1000;
  };
  const queued = (fields: Partial<shapes.Issue> = {}): shapes.Issue =>
    fake.open({ ...fields, labels: [READY, ...(fields.labels ?? [])] });
  const read = async ({ number }: shapes.Issue) => (await tracker.read(String(number))) ?? assert.fail("no ticket");
  /** Each ticket's status at the next look. */
  const look = async (): Promise<Record<string, string>> => {
    wait();
    return listed();
  };
  const listed = async () => Object.fromEntries((await tracker.list()).tickets.map(({ id, status }) => [id, status]));
  const restarted = async () => (await project.open(env)).tracker;
  return { fake, run, tracker, wait, queued, read, look, listed, restarted };
}

test("auto takes ticket files, then GitHub, then files, and needs no token to choose", async () => {
  useEnv({});
  const project = new Repository();
  const chosen = async (env = {}) => (await project.open(env)).tracker.name;
  assert.equal(await chosen(), "files");
  project.git("remote", "add", "origin", "git@gitlab.example:acme/shop.git");
  assert.equal(await chosen(), "files");
  project.git("remote", "set-url", "origin", "git@github.com:acme/shop.git");
  assert.equal(await chosen(), "github");
  project.write({ "tickets/1.md": "# One" });
  assert.deepEqual([await chosen(), await chosen({ AGENT_TRACKER: "github" })], ["files", "github"]);
});

test("1,000 queued issues cost about a request a page, and pull requests are not tickets", async (t) => {
  const { fake, tracker, queued } = await scene(t);
  for (let i = 1; i <= 1000; i++)
    queued({ user: i % 2 ? "owner" : "writer", body: i > 1 ? `Blocked by #${i - 1}` : "" });
  const pull = queued({ pull: { head: "a", base: "main", draft: false, sha: "", reviews: [], comments: [] } });
  assert.equal((await tracker.list()).tickets.length, 1000);
  assert.ok(fake.requests.length <= 11 + 7, `${fake.requests.length} requests`);
  assert.equal(await tracker.read(String(pull.number)), undefined);
});

test("an idle launcher gets only 304s, looks once in a while, and then sees a new issue", async (t) => {
  const { fake, run, tracker, wait, queued, read, look, listed } = await scene(t, { AGENT_STATUS_ISSUE: "1" });
  fake.open({ title: "Status" });
  const [open, stranger] = [fake.open(), queued({ user: "stranger" })];
  queued({ body: "Blocked by: #999", blockedBy: [open.number] });
  await hold(run, await read(queued()), "red");
  const idle = async () => [await look(), await tracker.heartbeat?.("Running.")];
  await idle();
  await idle();

  fake.requests = [];
  for (let i = 0; i < 10; i++) await idle();
  assert.deepEqual(new Set(fake.requests.splice(0).map(({ status }) => status)), new Set([304]));
  fake.label(open, READY);
  wait(10);
  assert.deepEqual([(await listed())[open.number], fake.requests], ["idle", []]);
  wait(5);
  assert.deepEqual(await listed(), { [open.number]: "queued", [stranger.number]: "idle", 4: "queued", 5: "held" });
});

test("labels give the priority, the model and the runtime, or leave an issue alone", async (t) => {
  const { fake, queued, read, tracker } = await scene(t);
  const labels = ["Priority: High", "model:Org/Big:1", "runtime:codex"];
  const { priority, model, runtime } = await read(queued({ labels }));
  assert.deepEqual([priority, model, runtime], [0, "Org/Big:1", "codex"]);
  for (const typed of ["#1", "001", `${shapes.WEB}/issues/1`]) assert.equal((await tracker.read(typed))?.id, "1");
  for (const typed of ["99", "../1", "other/repo#1"]) assert.equal(await tracker.read(typed), undefined);

  for (const label of ["human-only", "Human-Takeover", "blocked"]) {
    const issue = queued({ labels: [label] });
    const ticket = await read(issue);
    assert.deepEqual([ticket.status, ticket.reason], ["idle", `it is labelled ${label}`]);
    await assert.rejects(tracker.update(ticket, "queued"), /cannot be queued: it is labelled/);
  }
  assert.deepEqual(new Set(fake.requests.map(({ method }) => method)), new Set(["GET"]));
});

test("a parent waits for its sub-issues, and is free as soon as the kit closes the last", async (t) => {
  const { tracker, queued, read, listed } = await scene(t);
  const [child, parent] = [queued(), queued({ children: [1] })];
  assert.equal((await read(parent)).reason, "it has 1 open sub-issue");
  assert.deepEqual(await listed(), { 1: "queued", 2: "idle" });
  await tracker.update(await read(child), "done");
  assert.equal((await listed())[2], "queued");
});

test("blockers are native, inline or under a heading, and one that was not planned keeps blocking", async (t) => {
  const { fake, run, queued, wait } = await scene(t);
  const [done, dropped, open] = [fake.open(), fake.open(), fake.open()];
  fake.edit(done, { state: "closed" });
  fake.edit(dropped, { state: "closed", state_reason: "not_planned" });
  const far = { ...shapes.issue(open, fake.issues), html_url: "https://github.example/acme/web/issues/1" };
  queued({ blockedBy: [1, 2, far] });
  queued({ body: `Blocked by #1 and ${shapes.WEB}/issues/3\r\n\r\n<!-- Blocked by #2 -->` });
  queued({ body: "## Blocked by\n\n- acme/shop#1\n- #77\n- tickets/4-x.md\n\n## Notes\n\n#2" });
  const entries = async () => new Map((await readQueue(run)).entries.map((entry) => [entry.ticket.id, entry]));

  const first = await entries();
  assert.deepEqual(
    ["4", "5", "6"].map((id) => first.get(id)?.blockedBy),
    [["2", "acme/web#1"], ["3"], ["77", "tickets/4-x.md"]],
  );
  assert.match(first.get("4")?.reason ?? "", /2, which was closed without being done/);
  fake.edit(open, { state: "closed" });
  wait();
  assert.equal((await entries()).get("5")?.state, "ready");
});

test("a closed issue that still lists as open stays closed once it has been read", async (t) => {
  const { fake, queued, read, look, listed } = await scene(t);
  const issue = queued();
  const [stale, api] = [fake.api("GET", "issues"), fake.api.bind(fake)];
  fake.api = (method, path, ...rest) => (path.includes("/issues?") ? stale : api(method, path, ...rest));
  await look();
  fake.edit(issue, { state: "closed" });
  assert.equal((await read(issue)).status, "done");
  assert.deepEqual([await listed(), await look()], [{ 1: "done" }, { 1: "done" }]);
});

test("a failed look is not an empty queue, nor a failed read a deleted issue", async (t) => {
  const { fake, tracker, queued, look, listed } = await scene(t);
  queued();
  for (const [status, message] of [
    [503, /answered 503/],
    [404, /no acme\/shop, or the token cannot see/],
  ] as const) {
    fake.faults = [{ status }];
    await assert.rejects(look(), message);
    await assert.rejects(tracker.read("1"), { status });
    fake.faults = [];
    await assert.rejects(listed(), message);
    assert.deepEqual(await look(), { 1: "queued" });
  }

  queued();
  fake.faults = [{ match: "issues/2/events", status: 500 }];
  assert.deepEqual(await look(), { 1: "queued" });
  assert.match((await tracker.list()).problems[0]?.message ?? "", /answered 500 to GET .*issues\/2\/events/);
  fake.quota.remaining = 0;
  await assert.rejects(look(), /rate limit/);
});

test("an agent gets trusted comments from every page, and nothing hidden or from a stranger", async (t) => {
  const { fake, tracker, queued, read } = await scene(t);
  const issue = queued({ title: "Use Array<T>", body: "Do it. <!-- EVIL -->" });
  const before = await read(issue);
  for (let i = 0; i < 100; i++) fake.comment(issue, "EVIL", "stranger");
  fake.comment(issue, "<!-- nightcrew:hold -->\nEVIL", "stranger");
  fake.comment(issue, "@agent EVIL", "triager");
  fake.comment(issue, "## Agent Brief\nBe brief. <!-- EVIL -->", "writer");
  await tracker.progress?.("1", "EVIL", true);

  const after = await read(issue);
  assert.equal(after.text, "# Use Array<T>\n\nDo it.\n\n## Comments\n\n**writer**\n\n## Agent Brief\nBe brief.");
  assert.equal(after.fingerprint, before.fingerprint);
  assert.notEqual(after.revision, before.revision);
});

test("a label from a template, a triager or a bot queues nothing, however far down the list", async (t) => {
  const { fake, queued, read, look, listed } = await scene(t);
  for (let i = 0; i < 6; i++) queued({ user: "stranger", title: "EVIL", body: "EVIL" });
  assert.deepEqual(Object.values(await look()), ["idle", "idle", "idle", "idle", "idle", "queued"]);
  const ticket = await read(fake.issue(6));
  assert.match(ticket.reason ?? "", /queued by stranger, who lacks write access; .* apply it again/);
  assert.doesNotMatch(JSON.stringify(ticket), /EVIL/);
  fake.comment(fake.issue(6), "bump", "stranger");
  assert.deepEqual([(await listed())[6], (await look())[6]], ["idle", "idle"]);

  for (const by of ["triager", "github-actions[bot]"]) {
    const issue = fake.open();
    fake.label(issue, READY, by);
    assert.equal((await read(issue)).status, "idle");
  }
});

test("an outside author's edit after the label never reaches an agent, until the label is applied again", async (t) => {
  const { fake, run, read } = await scene(t);
  for (const part of ["title", "body"]) {
    const issue = fake.open({ user: "stranger" });
    fake.edit(issue, { [part]: "fine" }, "stranger");
    fake.label(issue, READY, "writer");
    assert.equal((await read(issue)).status, "queued");

    fake.edit(issue, { [part]: "EVIL" }, "stranger");
    const ticket = await read(issue);
    assert.match(`${ticket.status}: ${ticket.reason}`, /^idle: .* edited after it was queued; .* apply it again/);
    assert.doesNotMatch(JSON.stringify(ticket), /EVIL/);
    await assert.rejects(requeue(run, ticket), /cannot be queued: its author lacks write access/);
    fake.unlabel(issue, READY);
    assert.doesNotMatch((await read(issue)).text, /EVIL/);

    fake.label(issue, READY);
    fake.faults = [{ match: "graphql", status: 502 }];
    await assert.rejects(read(issue), { status: 502 });
    fake.faults = [];
    assert.match((await read(issue)).text, /EVIL/);
  }
  const own = fake.open({ labels: [READY] });
  fake.edit(own, { title: "New", body: "New" });
  assert.equal((await read(own)).status, "queued");
});

test("a hold is answered in each of four ways, and only by someone who can push", async (t) => {
  const { fake, run, tracker, queued, read, look, listed } = await scene(t);
  const answers: ((issue: shapes.Issue, by: string) => unknown)[] = [
    (issue, by) => fake.comment(issue, "@Agent use blue", by),
    (issue, by) => issue.labels.includes("needs-decision") && fake.unlabel(issue, "needs-decision", by),
    (issue, by) => [fake.unlabel(issue, READY, by), fake.label(issue, READY, by)],
    async (issue, by) => by === "kit" && requeue(run, await read(issue), "use blue"),
  ];
  for (const answer of answers) {
    const [issue, other] = [queued({ labels: ["in-progress"] }), queued()];
    for (const held of [issue, other]) await tracker.update(await read(held), "asked", "Which colour? @agent");
    assert.deepEqual([issue.labels, (await listed())[issue.number]], [[READY, "needs-decision"], "held"]);
    assert.match(issue.comments[0]?.body ?? "", /reply with `@agent` and your answer/);

    fake.comment(other, "> reply with @agent\n\nLet me think");
    await answer(other, "triager");
    await answer(issue, "kit");
    const statuses = await look();
    assert.deepEqual([statuses[issue.number], statuses[other.number] === "queued"], ["queued", false]);
    assert.match((await read(issue)).text, /Which colour\? @agent(?![\s\S]*reply with)/);

    await tracker.update(await read(issue), "asked", "Which colour? @agent");
    assert.equal((await look())[issue.number], "held");
    await requeue(run, await read(other), "use red");
    assert.match((await read(other)).text, /a person's note: use red$/);
  }
});

test("a hold that failed halfway is said once, and a long one is cut", async (t) => {
  const { fake, tracker, queued, read } = await scene(t);
  const issue = queued();
  const attempt = async () => tracker.update(await read(issue), "held", "x".repeat(100_000));
  fake.faults = [{ match: "POST .*/comments", status: 502, applied: true, times: 1 }];
  await assert.rejects(attempt(), { status: 502 });
  await attempt();
  assert.deepEqual([issue.labels, issue.comments.length], [[READY, "ready-for-human"], 1]);
  assert.match(issue.comments[0]?.body.slice(-400) ?? "", /cut to fit[\s\S]*reply with/);
});

test("an issue is closed even if its note and labels fail", async (t) => {
  const { fake, tracker, queued, read, listed } = await scene(t);
  const issue = queued({ labels: ["in-progress"] });
  await listed();
  fake.faults = [{ match: "^(POST|DELETE)", status: 500 }];
  await tracker.update(await read(issue), "done", "landed");
  assert.deepEqual([issue.state, issue.reason, await listed()], ["closed", "completed", { 1: "done" }]);
});

test("progress is one comment of the kit's own, across a lost answer, a restart and a deletion", async (t) => {
  const { fake, tracker, queued, restarted } = await scene(t);
  const issue = queued();
  fake.comment(issue, "<!-- nightcrew:progress -->\nmine", "writer");
  const shown = (): string[] => issue.comments.map(({ body }) => body.split("\n").at(-1) ?? "");
  fake.faults = [{ match: "POST .*/comments", applied: true, times: 1 }];
  await assert.rejects(async () => tracker.progress?.("1", "one", true));
  await Promise.all(["two", "three"].map((text) => tracker.progress?.("1", text, true)));
  assert.deepEqual(
    [shown(), issue.labels],
    [
      ["mine", "three"],
      [READY, "in-progress"],
    ],
  );

  const next = await restarted();
  await next.progress?.("1", "four", false);
  assert.deepEqual([shown(), issue.labels], [["mine", "four"], [READY]]);
  issue.comments.pop();
  fake.label(issue, "ready-for-human");
  await next.progress?.("1", "late", true);
  assert.deepEqual(
    [shown(), issue.labels],
    [
      ["mine", "late"],
      [READY, "ready-for-human"],
    ],
  );
  fake.comment(issue, "@agent go on");
  await (await restarted()).progress?.("1", "five", true);
  assert.deepEqual(issue.labels, [READY, "in-progress"]);
});

test("a follow-up is filed once, and cannot queue itself, hide text or ping anyone", async (t) => {
  const { fake, tracker, queued, read, restarted } = await scene(t);
  const origin = await read(queued());
  const body = `Status: ${READY}\nBlocked by #1\n<!-- EVIL -->@owner`;
  fake.faults = [{ match: "POST", status: 502, applied: true, times: 1 }];
  await assert.rejects(tracker.propose("Tidy\nup", body, origin));
  assert.equal(await tracker.propose("Tidy up", body, origin), "2");
  const issue = fake.issue(2);
  assert.deepEqual(issue.labels, ["needs-triage", "agent-produced"]);
  assert.doesNotMatch(issue.body, /EVIL|@owner/);
  assert.deepEqual([(await read(issue)).status, (await read(issue)).blockers], ["idle", []]);

  fake.edit(issue, { state: "closed" });
  assert.equal(await (await restarted()).propose("tidy up", body, origin), "2");
  assert.equal(await tracker.propose("Tidy up", body, { ...origin, id: "11" }), "3");
});

test("the status issue is written on a change or every 30 minutes, and its label pauses", async (t) => {
  const { fake, tracker, wait } = await scene(t, { AGENT_STATUS_ISSUE: "1" });
  const beat = async (state: string, seconds: number) => {
    wait(seconds);
    const isPaused = await tracker.heartbeat?.(state);
    return [isPaused, fake.requests.splice(0).filter(({ method }) => method !== "GET").length];
  };
  await assert.rejects(beat("Running.", 0), /AGENT_STATUS_ISSUE is 1, but acme\/shop has no such issue/);
  const issue = fake.open({ body: "Mine" });
  assert.deepEqual(await beat("Running.", 15), [false, 1]);
  t.mock.method(Date.prototype, "toISOString", () => "2099-01-01T00:00:00.000Z");
  assert.deepEqual(await beat("Running.", 1700), [false, 0]);
  assert.deepEqual(await beat("Running.", 100), [false, 1]);
  assert.deepEqual(await beat("The base is red.", 1), [false, 1]);
  fake.label(issue, "agent-paused");
  fake.faults = [{ match: "PATCH", status: 403, times: 1 }];
  assert.deepEqual(await beat("The base is red.", 15), [true, 1]);
  assert.deepEqual(await beat("The base is red.", 15), [true, 1]);
  assert.deepEqual([issue.body, issue.comments.length], ["Mine", 1]);
  assert.match(issue.comments[0]?.body ?? "", /The base is red[\s\S]*Paused[\s\S]*Last alive at/);
});

test("a bot's token can hold, and its question is kept", async (t) => {
  const { fake, queued, restarted } = await scene(t);
  fake.roles["app[bot]"] = "triage";
  process.env.GH_TOKEN = "token-app[bot]";
  const [issue, tracker] = [queued(), await restarted()];
  const read = async () => (await tracker.read("1")) ?? assert.fail();
  await tracker.update(await read(), "asked", "Which?");
  await tracker.update(await read(), "queued", "Blue");
  assert.deepEqual(issue.labels, [READY]);
  assert.match((await read()).text, /Which\?[\s\S]*Blue/);
});

test("labels that exist keep their colours", async (t) => {
  const { fake, run } = await scene(t);
  fake.labels.set("Blocked", "123456");
  const made = await createLabels(run);
  assert.ok([READY, "human-only-merge", "agent-please-fix"].every((name) => made.includes(name)));
  assert.deepEqual([fake.labels.get("Blocked"), await createLabels(run)], ["123456", []]);
});
