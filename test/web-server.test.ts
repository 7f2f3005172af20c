// The web page's server, in this process: who is let in, and what its actions may change.

import "./support/repository.ts";
import assert from "node:assert/strict";
import { once } from "node:events";
import { existsSync, lstatSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { createServer, request } from "node:http";
import { join } from "node:path";
import test, { after } from "node:test";
import { WebSocket } from "ws";
import { guard } from "../lib/config/secrets.ts";
import { REQUEST } from "../scripts/web/actions.ts";
import { readPiece } from "../scripts/web/log.ts";
import { Projects } from "../scripts/web/projects.ts";
import { serve } from "../scripts/web/server.ts";
import { taskFrom } from "../scripts/web/slash.ts";
import { onGitHub, useEnv } from "./support/github/scene.ts";
import { fakeLinear } from "./support/linear/fake.ts";
import { Repository, scratch } from "./support/repository.ts";

process.env.TMPDIR = scratch;
const ticket = (status) => `---\ntitle: Sort\nstatus: ${status}\n---\nSort it.\n`;
const project = (more = "") =>
  new Repository({
    "agent.config": `AGENT_SANDBOX=none\nAGENT_TRACKER=files\nGATE_TEST=true\n${more}`,
    "tickets/1-sort.md": ticket("ready-for-human"),
    "hello.txt": "hello\n",
  });

async function served(repo, { isAlwaysDry = false, port = 0 } = {}) {
  const state = join(repo.root, ".git/nightcrew");
  mkdirSync(state, { recursive: true });
  const server = await serve(new Projects(repo.root, isAlwaysDry), state, port);
  after(() => server.close());
  const { origin } = new URL(server.url);
  const socket = new WebSocket(`${server.url}socket`, { origin });
  await once(socket, "open");
  socket.on("message", (data) => {
    const message = JSON.parse(data);
    if (!message.progress) socket.emit(message.news ? "news" : `answer ${message.id}`, message.news ?? message);
  });
  let id = 0;
  async function call(name, args) {
    socket.send(JSON.stringify({ id: ++id, name, args: { project: "", ...args } }));
    const [{ error, result }] = await once(socket, `answer ${id}`);
    if (error) throw new Error(error);
    return result;
  }
  const act = async (action, args) => (await call("act", { action, dryRun: false, ticket: "1", ...args })).text;
  return { ...server, origin, state, socket, call, act };
}

async function get(url, options = {}) {
  const [response] = await once(request(url, { agent: false, ...options }).end(), "response");
  return response.resume();
}

function opens(url, options) {
  const socket = new WebSocket(url, options);
  return once(socket, "open").then(
    () => !socket.terminate(),
    (error) => !/403/.test(error.message) && assert.fail(error),
  );
}

test("files and sockets need the token, our Host and our Origin", async () => {
  const { url, origin } = await served(project());
  const { port } = new URL(url);
  const otherPort = `http://127.0.0.1:${Number(port) + 1}`;
  const refused = [
    [`${origin}/`, { origin }],
    [`${origin}/${"a".repeat(43)}/`, { origin }],
    [`${url.slice(0, -2)}/`, { origin }],
    [url, { host: `example.test:${port}`, origin: `http://example.test:${port}` }],
    ...["https://example.test", otherPort, "null"].map((foreign) => [url, { origin: foreign }]),
  ];
  for (const [base, headers] of [...refused, [url, { origin }]]) {
    const isLetIn = base === url && headers.origin === origin;
    for (const path of ["", "app.js", "vendor/xterm.js"])
      assert.equal((await get(base + path, { headers })).statusCode, isLetIn ? 200 : 403, `${base}${path}`);
    for (const path of ["socket", "terminal"]) assert.equal(await opens(base + path, { headers }), isLetIn);
  }
  assert.equal(await opens(`${url}socket`, {}), false, "a socket with no Origin");
});

test("it serves only the page, under a strict policy, and limits what it takes", async () => {
  const { url, socket, call } = await served(project());
  const { headers } = await get(url);
  assert.match(
    headers["content-security-policy"],
    /default-src 'none'; script-src 'self' 'nonce-[^']+';.*frame-ancestors 'none'/,
  );
  assert.deepEqual([headers["referrer-policy"], headers["set-cookie"]], ["no-referrer", undefined]);
  assert.equal((await get(url, { path: `${new URL(url).pathname}../../load.cjs` })).statusCode, 404);
  assert.equal((await get(url, { method: "POST" })).statusCode, 405);
  await assert.rejects(call("log", { name: "../web-address", isLive: false }), /no such log/);
  await assert.rejects(call("constructor"), /no call constructor/);
  await assert.rejects(call("act", { action: "land", ticket: "1" }), /dryRun/);
  await assert.rejects(call("settings", { project: scratch }), /not on this machine's list/);
  socket.send("x".repeat(300_000));
  assert.equal((await once(socket, "close"))[0], 1009);
});

test("the address is private, and its token dies with the server, since a reload shows it to whatever has the port", async () => {
  const repo = project();
  const first = await served(repo);
  const port = Number(new URL(first.url).port);
  assert.equal(statSync(join(first.state, "web-address")).mode & 0o777, 0o600);
  first.close();
  const second = await served(repo, { port });
  assert.deepEqual([(await get(first.url)).statusCode, (await get(second.url)).statusCode], [403, 200]);
  second.close();
  const other = createServer().listen(port, "127.0.0.1");
  after(() => other.close());
  await once(other, "listening");
  await assert.rejects(served(repo, { port }), /choose another with PORT=/);
  const key = () => readFileSync(join(first.state, "web-address"), "utf8").split("\n")[1];
  const before = key();
  await served(repo);
  assert.notEqual(key(), before, "what has the old port could pass a page's question on to the new one");
});

test("a dry run changes neither the base, a ticket nor a remote, whatever the page says", async () => {
  const [repo, remote] = [project(), new Repository()];
  repo.git("remote", "add", "origin", remote.root);
  remote.git("fetch", repo.root, "main");
  remote.git("reset", "--hard", "FETCH_HEAD");
  remote.commit({ "new.txt": "new\n" });
  repo.branch("agent/1", { "work.txt": "work\n" });
  const { act, state } = await served(repo, { isAlwaysDry: true });
  const all = () => [repo.git("branch", "-v"), repo.git("status", "--porcelain"), remote.git("for-each-ref")];
  const before = all();
  // Landing and publishing have tests of their own.
  const harmless = ["land", "edit", "stop", "pause", "publish"];
  for (const action of REQUEST.shape.action.options.filter((name) => !harmless.includes(name)))
    assert.match(await act(action, { text: "Do it" }), /^Dry run: this would/, action);
  assert.deepEqual(all(), before);
  assert.ok(!existsSync(join(state, "tickets")) && !existsSync(join(state, "journal.jsonl")));
});

test("promise 8: Publish pushes nothing in a dry run, and otherwise takes its name and title as text", async (t) => {
  const { fake, project: repo } = await onGitHub(t, { withRemote: true });
  t.after(() => useEnv({}));
  repo.commit({
    "agent.config": "AGENT_SANDBOX=none\nAGENT_TRACKER=files\n",
    "tickets/1-sort.md": ticket("ready-for-human"),
  });
  repo.branch("agent/1", { "work.txt": "work\n" });
  const { act } = await served(repo);
  const asked = { branch: "sorted", title: "Sort $(by) `name`", unpushed: "1" };
  const pushed = () => repo.git("ls-remote", "origin", "refs/heads/sorted");
  assert.match(await act("publish", { ...asked, dryRun: true }), /would push sorted.*"Sort \$\(by\) `name`"/);
  assert.equal(pushed(), "");
  assert.match(await act("publish", asked), /pushed sorted, and opened/);
  assert.ok(pushed().startsWith(fake.commitOf("sorted")));
});

test("an action's result reaches a page that is watching, and so does a mistake in the settings", async () => {
  const repo = project();
  const { socket, call, act } = await served(repo);
  const news = [];
  socket.on("news", (it) => news.push(it));
  const board = () => news.findLast((it) => it.board).board;
  await Promise.all([call("watch"), once(socket, "news")]);
  assert.equal(board().cards[0].state, "held");
  await act("requeue");
  await act("pause");
  assert.deepEqual([board().cards[0].state, board().status.paused], ["ready", true]);
  await assert.rejects(act("restart"), /no agent is working on ticket 1/);
  repo.write({ "agent.config.local": "AGENT_CONCURENCY=2\n" });
  await assert.rejects(act("resume"), /unknown key AGENT_CONCURENCY/);
  assert.match(news.at(-1).error, /agent.config.local:1/);
});

test("promise 5: pulling the base only fast-forwards, and keeps the user's edits", async () => {
  const [remote, repo] = [project(), new Repository()];
  const { act } = await served(repo);
  await assert.rejects(act("pull"), /no remote/);
  repo.git("remote", "add", "origin", remote.root);
  await assert.rejects(act("pull"), /each have commits/);
  repo.git("reset", "--hard", "refs/nightcrew/pulled");
  repo.git("config", "merge.autoStash", "true");
  repo.write({ "hello.txt": "mine\n" });
  const ahead = remote.commit({ "new.txt": "new\n" });
  assert.match(await act("pull"), /1 commit more/);
  remote.commit({ "hello.txt": "theirs\n" });
  await assert.rejects(act("pull"), /git will not move main/);
  assert.deepEqual(
    [repo.git("rev-parse", "main"), readFileSync(join(repo.root, "hello.txt"), "utf8")],
    [ahead, "mine\n"],
  );
});

test("promise 2: an editor gets a copy in which nothing of the branch runs, until the server ends", async () => {
  const repo = project();
  const [opened, ran] = [join(scratch, "opened"), join(scratch, "ran")];
  repo.git("config", "filter.mine.smudge", `touch ${ran}; cat`);
  repo.git("config", "filter.mine.required", "true");
  const files = { ".gitattributes": "*.txt filter=mine\n", ".vscode/tasks.json": "{}", out: { link: scratch } };
  repo.branch("agent/1", { ...files, "work.txt": "work\n" });
  process.env.VISUAL = `echo >${opened}`;
  const killed = join(scratch, `nightcrew-view-${process.pid}-000000@abcdef`);
  mkdirSync(killed);
  const { act, close } = await served(repo);
  assert.ok(!existsSync(killed), "a killed server's copy is removed");
  assert.match(await act("edit"), /\.held/);
  const folder = readFileSync(opened, "utf8").trim();
  assert.equal(readFileSync(join(folder, "work.txt"), "utf8"), "work\n");
  assert.deepEqual(readdirSync(join(folder, ".vscode")), ["tasks.json.held"]);
  assert.deepEqual(
    [existsSync(ran), existsSync(join(folder, ".git")), lstatSync(join(folder, "out")).isFile()],
    [false, false, true],
  );
  assert.equal(repo.git("status", "--porcelain"), "");
  close();
  assert.ok(!existsSync(join(folder, "..")));
});

test("projects are added once, and their settings show no secret", async () => {
  const { call } = await served(project());
  guard("stored-value-1234");
  const other = project(
    "AGENT_NOTIFY=post hooks.test/hush1\nAGENT_SETUP=NPM_TOKEN=hush2 get https://me:hush3@a.test stored-value-1234\n",
  );
  for (const path of [other.root, `${other.root}/tickets `]) await call("addProject", { path });
  await assert.rejects(call("addProject", { path: join(scratch, "none") }), /does not exist/);
  const found = (await call("projects")).filter(({ root }) => root === other.root);
  assert.equal(found.length, 1);
  const settings = JSON.stringify(await call("settings", { project: found[0].id }));
  assert.match(settings, /NPM_TOKEN=\[hidden\] get https/);
  assert.doesNotMatch(settings, /hush|stored-value/);
});

test("slash commands become the arguments of make agent-task", async () => {
  const repository = project();
  repository.git("remote", "add", "origin", "git@github.com:acme/shop.git");
  const { repo } = await repository.open();
  const linear = "https://linear.app/acme/issue/ENG-12";
  const fake = await fakeLinear();
  after(fake.close);
  Object.assign(process.env, fake.env);
  const { url } = fake.add("Fix logout");
  await assert.rejects(taskFrom(repo, "/linear ENG-2"), /Linear has no ENG-2/);
  for (const [typed, wanted] of [
    ["/api/cart is slow", { TEXT: "/api/cart is slow" }],
    ["/gh-issue #12 and be quick", { TEXT: "https://github.com/acme/shop/issues/12 and be quick" }],
    ["/GH-issue acme/docs#3", { TEXT: "https://github.com/acme/docs/issues/3" }],
    ["/linear eng-1 and be quick", { TEXT: `${url} and be quick` }],
    [`/linear ${linear}`, { TEXT: linear }],
    ["/branch fix/login Add\ntests", { BRANCH: "fix/login", TEXT: "Add\ntests" }],
  ])
    assert.deepEqual(await taskFrom(repo, typed), wanted);
  for (const typed of ["/gh-issue", "/gh-issue x", "/linear 12", "/branch main", "/brnch main go"])
    await assert.rejects(taskFrom(repo, typed), /\/(gh-issue|linear|branch) /);
});

test("a long log is read from its end in whole lines, and paging back misses nothing", () => {
  mkdirSync(join(scratch, "logs"));
  const whole = Array.from({ length: 30_000 }, (_, i) => `línea ${i}\n`).join("");
  writeFileSync(join(scratch, "logs/a.log"), `${whole}unfinis`);
  const pieces = [readPiece(scratch, { name: "a.log", isLive: true })];
  while (pieces[0].from > 0)
    pieces.unshift(readPiece(scratch, { name: "a.log", before: pieces[0].from, isLive: true }));
  assert.ok(pieces.length > 3);
  assert.equal(pieces.map(({ text }) => text).join(""), whole);
  const rest = (isLive) => readPiece(scratch, { name: "a.log", after: pieces.at(-1).to, isLive }).text;
  assert.deepEqual([rest(true), rest(false)], ["", "unfinis"]);
});
