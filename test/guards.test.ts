// Guards that a whole run cannot tell are there, since they close a gap of a moment or stand behind another guard.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { runAgent } from "../lib/agent/pass.ts";
import { moveBase } from "../lib/git/checkout.ts";
import { Lander, type Ports } from "../lib/landing/lander.ts";
import { openRun } from "../lib/run.ts";
import type { Shell } from "../lib/shell.ts";
import { land } from "../scripts/steps/land.ts";
import { spawn } from "../scripts/steps/spawn.ts";
import { onGitHub } from "./support/github/scene.ts";
import { host, site } from "./support/network.ts";
import { Repository, scratch } from "./support/repository.ts";

const PROJECT = {
  "agent.config": "AGENT_SANDBOX=none\nAGENT_TRACKER=files\nGATE_TEST=true\n",
  "tickets/1.md": "Status: ready-for-agent\n",
};

test("promise 3: once a pass has ended, its token is refused in the very sandbox that it ran in", async (t) => {
  t.mock.method(process.stderr, "write", () => true);
  const provider = await site(t, (_req, res) => res.end("{}"));
  const { PATH = "" } = process.env;
  host(t, { PATH, ANTHROPIC_API_KEY: "made-up-key-0123", ANTHROPIC_BASE_URL: `http://127.0.0.1:${provider.port}` });
  const [adapter, kept] = [join(scratch, "agent.sh"), join(scratch, "kept")];
  writeFileSync(adapter, `#!/bin/sh\necho "$ANTHROPIC_BASE_URL $ANTHROPIC_API_KEY" >'${kept}'\n`);
  const run = await new Repository(PROJECT).open({ AGENT_RUNTIME: adapter });
  const ticket = (await run.tracker.read("1")) ?? assert.fail();
  await using workspace = await spawn(run, ticket);
  await runAgent(run, ticket, workspace, "implement", { earlier: "" });

  const [url, token = ""] = readFileSync(kept, "utf8").trim().split(" ");
  const answer = await fetch(`${url}/v1/messages`, { method: "POST", headers: { "x-api-key": token }, body: "{}" });
  assert.deepEqual([answer.status, provider.seen.length], [401, 0]);
});

test("promise 5: a switch of branch or a reset in the moment before the base moves stands", async () => {
  for (const command of ["checkout -qb mine", "reset -q --hard HEAD^"]) {
    const project = new Repository();
    const [from, to] = [project.commit({ a: "" }), project.branch("work", { b: "" })];
    const { repo } = await project.open();
    let refs = "";
    // The kit has just looked at the checkout when it asks for a shell in it.
    const late: Shell["with"] = (options) => {
      project.git(...command.split(" "));
      refs = project.git("for-each-ref");
      return repo.sh.with(options);
    };
    const sh = Object.assign((...args: Parameters<Shell>) => repo.sh(...args), repo.sh, { with: late });
    assert.equal(await moveBase({ ...repo, sh }, from, to), "stale");
    assert.equal(project.git("for-each-ref"), refs);
  }
});

test("promise 7: a ticket is stacked again 20 times at most", async () => {
  let moves = 0;
  const ports: Ports<string> = {
    batchSize: 1,
    gatesAhead: false,
    freeSlots: () => 1,
    begin: async () => ({ base: "base", merge: async () => ({ kind: "merged", commit: "merged", holds: [] }) }),
    gates: async () => undefined,
    isExcused: async () => false,
    move: async () => (++moves > 100 ? "moved" : "stale"),
  };
  assert.deepEqual(
    [await new Lander(ports).land("a"), moves],
    [{ kind: "waiting", reason: "the base keeps moving" }, 21],
  );
});

test("promise 8: a dry run does not publish a change that would be held", async (t) => {
  t.mock.method(process.stderr, "write", () => true);
  const { fake, project } = await onGitHub(t, { withRemote: true });
  project.commit(PROJECT);
  project.git("push", "-q", "origin", "main");
  project.branch("agent/1", { Makefile: "test:\n" });
  const before = project.git("ls-remote", fake.bare);
  const run = await openRun(project.root, { env: { AGENT_LAND: "pr" }, dryRun: true });
  assert.equal((await land(run, (await run.tracker.read("1")) ?? assert.fail())).kind, "held");
  assert.equal(project.git("ls-remote", fake.bare), before);
});
