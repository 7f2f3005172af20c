import assert from "node:assert/strict";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import test from "node:test";
import { isReady } from "../lib/queue.ts";
import { noticeMerges } from "../lib/tasks/merged.ts";
import { publishTicket } from "../lib/tasks/publish.ts";
import { addFollowUp, addTask } from "../lib/tasks/task.ts";
import { workTask } from "../lib/tasks/worker.ts";
import { pick, readQueue } from "../lib/tickets.ts";
import { ownIds } from "../lib/trackers/own.ts";
import { diffOf, spelledOut } from "../lib/views/diff.ts";
import { planFor } from "../scripts/plan.ts";
import { land } from "../scripts/steps/land.ts";
import { report } from "../scripts/steps/report.ts";
import { onGitHub } from "./support/github/scene.ts";
import { fakeLinear, person } from "./support/linear/fake.ts";

/** Its agent approves, and as a writer runs what `scene.next` was last given. */
async function scene(t, env = {}) {
  t.mock.method(process.stderr, "write", () => true);
  const { fake, project } = await onGitHub(t, { withRemote: true });
  const side = (name) => `${project.root}.${name}`;
  const writer = `cat >'${side("prompt")}'; . '${side("next")}'; git add -A; git commit -qm Work`;
  const script = `#!/bin/sh\n[ $AGENT_STEP = review ] || { ${writer}; }\necho '{"status": "done", "summary": "Did it"}' >"$AGENT_REPORT"`;
  writeFileSync(side("sh"), script);
  project.commit({ "agent.config": "AGENT_SANDBOX=none\nAGENT_TRACKER=files\nGATE_TEST=test ! -e bad\n" });
  project.git("push", "-q", "origin", "main");
  const run = await project.open({ AGENT_RUNTIME: side("sh"), ...env });
  const work = (ticket, commands) => {
    writeFileSync(side("next"), commands);
    return workTask(run, planFor(run, { only: [ticket.id] }), ticket, false);
  };
  const publish = async ({ id }, asked) => publishTicket(run, await pick(run, id), asked);
  return { fake, project, run, work, publish, prompt: () => readFileSync(side("prompt"), "utf8") };
}

test("promise 8: a task is gated and waits, with pull requests too; it is published by hand, and its merge is noticed", async (t) => {
  const { fake, run, work, publish } = await scene(t, { AGENT_LAND: "pr", AGENT_SELF_MERGE: "gates" });
  const base = fake.commitOf("main");
  const task = await addTask(run, { text: "Add a dark mode. Make it good." });
  assert.equal(task.id, "task-add-a-dark-mode");
  const entry = await work(task, "if [ $AGENT_STEP = repair ]; then rm bad; else touch bad dark; fi");
  assert.ok(isReady(entry), entry.reason);
  assert.ok(entry.progress.history.includes("repair: done"));
  const { ready, held } = await report(run, "");
  assert.deepEqual([ready.length, held.length], [1, 0]);
  assert.equal((await publish(task, { dryRun: true })).outcome, "planned");
  await assert.rejects(publish(task, { branch: "Main" }), /nothing is ever pushed/);
  await assert.rejects(publish(task, { branch: "+a:main" }), /not a branch's name/);
  assert.deepEqual([fake.git("branch", "--format=%(objectname)"), fake.issues.size], [base, 0]);

  assert.deepEqual((await publish(task, { branch: "dark", title: "Dark" })).notes, []);
  assert.deepEqual([fake.issue(1).title, fake.issue(1).pull.head, fake.commitOf("main")], ["Dark", "dark", base]);
  assert.ok(isReady(await work(await addFollowUp(run, task.id, "Darker"), "touch darker")));
  assert.equal(fake.git("cat-file", "-e", "dark:darker"), undefined);
  assert.equal((await publish(task)).outcome, "updated");
  assert.equal(fake.git("cat-file", "-e", "dark:darker"), "");
  await fake.api("PUT", "pulls/1/merge", {});
  await noticeMerges(run);
  assert.equal((await readQueue(run)).entries[0].state, "done");
});

test("promise 5: a task continues a remote branch, and publishes neither by force nor the user's unpushed commits", async (t) => {
  const { fake, project, run, work, publish, prompt } = await scene(t);
  project.commit({ "private.txt": "mine" });
  const theirs = project.branch("feature", { "theirs.txt": "1" }, "main~");
  project.git("push", "-q", "origin", "feature");
  project.git("branch", "-qD", "feature");
  const refs = () => project.git("for-each-ref", "refs/heads/main", "refs/heads/feature", "refs/remotes");
  const before = refs();
  const task = await addTask(run, { text: "Finish it", branch: "feature" });
  assert.match((await work(task, ":")).reason, /the agent changed nothing/);
  assert.match(prompt(), /a person's own/);
  await addFollowUp(run, task.id, "Add a workflow");
  const entry = await work(task, "mkdir -p .github/workflows; touch .github/workflows/x.yml");
  assert.match(entry.reason, /ready.*look first at .github/);
  assert.equal(refs(), before);

  assert.equal((await publish(task)).branch, "feature");
  assert.match(fake.git("log", "-1", "--format=%s", "feature"), /\[skip ci\]/);
  assert.equal(fake.git("merge-base", theirs, "feature"), theirs);
  assert.equal((await publish(task, { title: "Renamed" })).outcome, "updated");
  assert.equal(fake.issue(1).title, "Renamed");
  const pushed = project.branch("other", { "more.txt": "1" }, fake.commitOf("feature"));
  project.git("push", "-q", "origin", "other:feature");
  await assert.rejects(publish(task), /has commits that/);
  assert.equal(fake.commitOf("feature"), pushed);

  project.branch("local", { "local.txt": "1" });
  const second = await addTask(run, { text: "Second", branch: "local" });
  await assert.rejects(publish(second), /also publish 1 commit of your main/);
  assert.equal(fake.commitOf("local"), undefined);
  const { notes } = await publish(second, { withUnpushed: true, branch: "named" });
  assert.match(notes.join(), /includes 1 commit.*has not passed a review/);
  assert.equal((await publish(second)).branch, "named");

  // The pull request lacks the follow-up, so its merge does not end the task.
  await addFollowUp(run, second.id, "More");
  await fake.api("PUT", "pulls/2/merge", {});
  await noticeMerges(run, second.id);
  assert.equal(run.journal.progress(second).pull, undefined);
  assert.equal((await pick(run, second.id)).status, "queued");
});

test("a diff is exact and runs no driver, and a follow-up after the landing has the history", async (t) => {
  const { project, run, work, prompt } = await scene(t);
  project.commit({ ".gitattributes": "* diff=mine\n" });
  for (const key of ["textconv", "command"]) project.git("config", `diff.mine.${key}`, "touch ran; cat");
  const task = await addTask(run, { text: "\uFEFF# Odd bytes\r\n\r\nWrite them." });
  await work(task, String.raw`printf 'caf\351\033[2J\r\n' >latin; printf '\0\1' >blob`);
  const { patch } = await diffOf(run, task, { binary: true });
  project.feed(patch, "apply", "--cached");
  assert.equal(project.git("write-tree"), project.git("rev-parse", "agent/task-odd-bytes^{tree}"));
  project.git("reset", "-q");
  assert.match(spelledOut(patch), /<U\+001B>\[2J/);
  assert.ok(!existsSync(join(project.root, "ran")));

  assert.equal((await land(run, await pick(run, task.id), true)).kind, "landed");
  assert.deepEqual((await diffOf(run, task, { binary: true })).patch, patch);
  assert.ok(isReady(await work(await addFollowUp(run, task.id, "Now add one more"), "touch more")));
  assert.match(prompt(), /Write them.*## Landed.*Did it.*Now add one more/s);
  assert.equal(project.git("diff", "--name-only", "main", "agent/task-odd-bytes"), "more");
});

test("a follow-up that comes while a task lands is still worked, from the base", async (t) => {
  const { project, run, work, prompt } = await scene(t);
  const { ticket } = await work(await addTask(run, { text: "Paint it" }), "touch paint");
  await addFollowUp(run, ticket.id, "Make it blue");
  assert.equal((await land(run, ticket, true)).kind, "landed");
  assert.ok(isReady(await work(ticket, "touch blue")));
  assert.match(prompt(), /Paint it.*## Landed.*Make it blue/s);
  assert.equal(project.git("diff", "--name-only", "main", `agent/${ticket.id}`), "blue");
  await land(run, await pick(run, ticket.id), true);
  assert.equal((await pick(run, ticket.id)).status, "done");
});

test("an issue comes without hidden text or strangers' comments, and bad input leaves nothing behind", async (t) => {
  const { fake, project, run } = await scene(t);
  const linear = await fakeLinear();
  t.after(linear.close);
  Object.assign(process.env, linear.env);
  const issue = fake.open({ title: "Fix login", body: "Body<!-- SECRET -->", user: "stranger" });
  fake.comment(issue, "SECRET", "stranger");
  fake.comment(issue, "Trusted");
  const inLinear = linear.add("Fix logout", { description: "Body<!-- SECRET -->" });
  linear.comment(inLinear, "SECRET", { user: person("Guest", { guest: true }) });
  linear.comment(inLinear, "Trusted");

  const site = "https://github.example/acme/shop/issues";
  for (const [asked, message] of [
    [{ text: " \n" }, /needs some words/],
    [{ text: `${site}/9` }, /has no acme\/shop#9/],
    [{ text: site }, /no issue/],
    [{ text: "https://other.example/acme/shop/issues/1" }, /is on other.example/],
    [{ text: "https://linear.app/other/issue/ENG-1" }, /Linear has no ENG-1/],
    [{ text: "Work", branch: "missing" }, /no branch missing/],
    [{ text: "Work", branch: "--upload-pack=x" }, /not a branch's name/],
  ])
    await assert.rejects(addTask(run, asked), message);
  assert.deepEqual([ownIds(run.repo), project.git("branch", "--list", "agent/*")], [[], ""]);

  for (const [text, id] of [
    [`${site}/1#issuecomment-2`, "task-fix-login"],
    ["https://linear.app/acme/issue/ENG-1/fix-logout", "task-fix-logout"],
  ]) {
    const task = await addTask(run, { text });
    assert.equal(task.id, id);
    assert.match(task.text, /Body.*Trusted/s);
    assert.doesNotMatch(task.text, /SECRET/);
  }
});
