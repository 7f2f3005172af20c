// The same calls against a GitHub emulator that others wrote, in case the kit and its fake share a mistake.

import assert from "node:assert/strict";
import { test } from "node:test";
import { createEmulator } from "emulate";
import { connect } from "../lib/github/client.ts";
import { createLabels } from "../scripts/setup/labels.ts";
import { useEnv } from "./support/github/scene.ts";
import { Repository } from "./support/repository.ts";

test("issues, labels, comments and paging work against emulate", async (t) => {
  const emulator = await createEmulator({
    service: "github",
    port: 0,
    seed: {
      tokens: { "token-ann": { login: "ann" }, "token-eve": { login: "eve" } },
      github: { users: [{ login: "ann" }, { login: "eve" }], repos: [{ owner: "ann", name: "shop" }] },
    },
  });
  t.after(() => emulator.close());
  const project = new Repository();
  const as = (login: string) => {
    const GITHUB_API_URL = `http://127.0.0.1:${new URL(emulator.url).port}`;
    useEnv({ GITHUB_API_URL, GITHUB_REPOSITORY: "ann/shop", GH_TOKEN: `token-${login}` });
    return project.open();
  };
  const stranger = (await connect((await as("eve")).repo)).octokit.rest.issues;
  const run = await as("ann");
  const { tracker } = run;
  const { issues } = (await connect(run.repo)).octokit.rest;
  const at = { owner: "ann", repo: "shop" };
  const first = { ...at, issue_number: 1 };
  const read = async (id: string = "1") => (await tracker.read(id)) ?? assert.fail("no ticket");
  const labels = async (issue_number: number = 1) =>
    (await issues.get({ ...at, issue_number })).data.labels.map((label) => Object(label).name).sort();

  assert.ok((await createLabels(run)).includes("ready-for-agent"));
  assert.deepEqual(await createLabels(run), []);
  await issues.create({ ...at, title: "First", body: "Do it" });
  await issues.addLabels({ ...first, labels: ["ready-for-agent"] });
  for (let i = 0; i < 100; i++) await issues.create({ ...at, title: "More", labels: ["ready-for-agent"] });
  assert.equal((await tracker.list()).tickets.length, 101);

  for (const text of ["one", "two"]) await tracker.progress?.("1", text, true);
  assert.deepEqual(await labels(), ["in-progress", "ready-for-agent"]);
  await tracker.update(await read(), "asked", "Which colour?");
  await stranger.createComment({ ...first, body: "@agent EVIL" });
  assert.deepEqual([(await read()).status, await labels()], ["held", ["needs-decision", "ready-for-agent"]]);
  await issues.createComment({ ...first, body: "@agent blue" });
  assert.equal((await read()).status, "queued");
  assert.match((await read()).text, /^(?![\s\S]*EVIL)[\s\S]*Which colour\?[\s\S]*blue$/);

  await tracker.update(await read(), "done");
  assert.deepEqual([(await read()).status, await labels()], ["done", ["ready-for-agent"]]);
  const comments = (await issues.listComments(first)).data;
  assert.deepEqual([comments.length, comments[0]?.body?.endsWith("two")], [4, true]);
  for (const _ of [1, 2]) assert.equal(await tracker.propose("Next", "More", await read()), "102");
  assert.deepEqual(await labels(102), ["agent-produced", "needs-triage"]);
});
