import assert from "node:assert/strict";
import test from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { readQueue } from "../lib/tickets.ts";
import { FakeGitHub } from "./support/github/server.ts";
import { fakeLinear } from "./support/linear/fake.ts";
import { Repository } from "./support/repository.ts";

const file = (blockers, status = "ready-for-agent") => `# Work\n\nStatus: ${status}\nBlocked by: ${blockers}\n`;
const numbered = (...blockers) => Object.fromEntries(blockers.map((it, i) => [`tickets/${i + 1}-a.md`, file(it)]));

async function project(t, files, settings = {}) {
  const [linear, github] = [await fakeLinear(["ENG", "OPS"]), await new FakeGitHub().start()];
  t.after(linear.close);
  t.after(() => github.stop());
  Object.assign(process.env, linear.env, github.env, { GH_ENTERPRISE_TOKEN: "" });
  let now = Date.now();
  t.mock.method(Date, "now", () => now);
  const repository = new Repository(files);
  const run = await repository.open({ AGENT_TRACKER: "files", ...settings });
  /** Each ticket's reason or, where it has none, its state. */
  const queue = async () =>
    Object.fromEntries((await readQueue(run)).entries.map(({ ticket, state, reason }) => [ticket.id, reason || state]));
  return { linear, github, repository, queue, later: (seconds) => (now += seconds * 1000) };
}

async function until(isTrue) {
  for (let tries = 0; !(await isTrue()); tries++) {
    assert.ok(tries < 1000, `never came true: ${isTrue}`);
    await sleep(10);
  }
}

test("a ticket file waits on issues in Linear, which are looked up together", async (t) => {
  const address = (workspace) => `https://linear.app/${workspace}/issue/ENG-2/a-slug`;
  const { linear, queue } = await project(
    t,
    numbered("ENG-1", "eng-2", address("acme"), "ENG-3", "ENG-9", address("b")),
  );
  for (const more of [{}, { state: "Shipped", archivedAt: "2027-01-01" }, { state: "Canceled" }]) linear.add("A", more);
  assert.deepEqual(await queue(), {
    1: "waits for ENG-1",
    2: "ready",
    3: "ready",
    4: "waits for ENG-3, which was closed without being done (edit tickets/4-a.md)",
    5: "waits for ENG-9, which cannot be looked up: Linear has no such issue, or LINEAR_API_KEY cannot see it",
    6: `waits for ${address("b")}, which cannot be looked up: LINEAR_API_KEY is for another workspace`,
  });
  assert.equal(linear.requests.length, 1);
});

test("a ticket file waits on issues and pull requests on GitHub", async (t) => {
  const { github, repository, queue } = await project(t, numbered(...[1, 2, 3, 4, 5, 9].map((n) => `acme/shop#${n}`)));
  repository.write({ "tickets/7-a.md": file(`${github.url}/acme/shop/issues/2`) });
  github.open();
  github.open({ state: "closed", reason: "completed" });
  github.open({ state: "closed", reason: "not_planned" });
  github.open({ state: "closed", pull: { merge: { at: github.now() } } });
  github.open({ state: "closed", pull: {} });
  assert.deepEqual(await queue(), {
    1: "waits for acme/shop#1",
    2: "ready",
    3: "waits for acme/shop#3, which was closed without being done (edit tickets/3-a.md)",
    4: "ready",
    5: "waits for acme/shop#5, which was closed without being done (edit tickets/5-a.md)",
    6: "waits for acme/shop#9, which cannot be looked up: GitHub has no such issue, or the token cannot see it",
    7: "ready",
  });
});

test("an address on another host is sent nothing, and is not taken for our issue of that number", async (t) => {
  const other = await new FakeGitHub().start();
  t.after(() => other.stop());
  const { linear, github, queue } = await project(
    t,
    numbered(`${other.url}/acme/shop/issues/1`, `${other.url}/acme/issue/ENG-1`),
  );
  github.open({ state: "closed" });
  linear.add("A", { state: "Shipped" });
  const reasons = await queue();
  assert.match(reasons[1], /cannot be looked up: the kit's GitHub host is 127\.0\.0\.1/);
  assert.match(reasons[2], /no known ticket/);
  assert.deepEqual([other.requests, github.requests, linear.requests], [[], [], []]);
});

test("an issue waits on ticket files, on GitHub and on another team, none of which is worked", async (t) => {
  const files = {
    "tickets/1-a.md": file("None"),
    "tickets/2-b.md": file("None", "done"),
    "tickets/3-c.md": "---\nnever closed",
    "notes.md": file("None", "done"),
  };
  const { linear, github, queue } = await project(t, files, { AGENT_TRACKER: "linear", AGENT_LINEAR_TEAM: "ENG" });
  github.open({ state: "closed" });
  for (const blockers of ["tickets/1-a.md", "./tickets/2-b.md, acme/shop#1", "tickets/3-c.md", "tickets/../notes.md"])
    linear.add("A", { description: `Blocked by: ${blockers}` });
  for (const state of ["Todo", "Shipped"])
    linear.relate(linear.add("B", { team: "OPS", state }), "blocks", linear.add("A"));
  assert.deepEqual(await queue(), {
    "ENG-1": "waits for tickets/1-a.md",
    "ENG-2": "ready",
    "ENG-3":
      "waits for tickets/3-c.md, which cannot be looked up: the front matter is never closed; end it with a line of ---",
    "ENG-4": "waits for tickets/../notes.md, which cannot be looked up: the ticket folder has no such file",
    "ENG-5": "waits for OPS-1",
    "ENG-6": "ready",
  });
});

test("nothing is asked about the tracker's own tickets, or for a finished one", async (t) => {
  const { linear, github, queue } = await project(t, {
    "tickets/a.md": `Id: ENG-5\n${file("ENG-1")}`,
    "tickets/2-b.md": file("OPS-1, acme/shop#1", "done"),
  });
  linear.add("A", { state: "Shipped" });
  assert.match((await queue())["ENG-5"], /"ENG-1", which is no known ticket/);
  assert.deepEqual([linear.requests, github.requests], [[], []]);
});

test("a blocker is looked up again only after AGENT_IDLE_SLEEP, and the queue does not wait for that", async (t) => {
  const { linear, queue, later } = await project(t, numbered("ENG-1"));
  const issue = linear.add("A");
  await queue();
  linear.edit(issue, { state: "Shipped" });
  later(14);
  await queue();

  let release: (() => void) | undefined;
  linear.faults.push(() => new Promise((resolve) => (release = () => resolve(false))));
  await queue();
  assert.equal(linear.requests.length, 1);
  later(1);
  await until(async () => (await queue())[1] === "waits for ENG-1" && release);
  later(60);
  await queue();
  release();
  await until(async () => (await queue())[1] === "ready");
  assert.equal(linear.requests.length, 2);
});

test("a blocker that cannot be read keeps blocking and says why, and the rest of the queue goes on", async (t) => {
  const { linear, github, queue, later } = await project(t, numbered("ENG-1", "acme/shop#1", "None"));
  linear.add("A", { state: "Shipped" });
  github.open({ state: "closed" });
  github.faults.push({ status: 503 });
  process.env.LINEAR_API_KEY = "";
  const reasons = await queue();
  assert.match(reasons[1], /ENG-1, which cannot be looked up: LINEAR_API_KEY is not set/);
  assert.match(reasons[2], /acme\/shop#1, which cannot be looked up: GitHub answered 503/);
  assert.equal(reasons[3], "ready");

  github.faults.length = 0;
  later(15);
  await until(async () => (await queue())[2] === "ready");
});
