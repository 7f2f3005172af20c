// Sandboxes that are started ahead of need, and their removal.

import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { baseCommit } from "../lib/git/repo.ts";
import { sandboxesRemoved } from "../lib/sandboxes/removal.ts";
import { sparesOf } from "../lib/sandboxes/spares.ts";
import { openWorkspace } from "../lib/sandboxes/workspace.ts";
import { Repository } from "./support/repository.ts";

test("slow work gets a fresh successor; a spare that has died, or is of another layer, is not used; none is left", async () => {
  const repository = new Repository();
  const run = await repository.open({ AGENT_SANDBOX: "none" });
  const { backend } = await run.sandboxes();
  const open = async () => {
    const base = await baseCommit(run.repo);
    return openWorkspace(run, { branch: "agent/1", commit: base, base });
  };
  const launches: string[] = [];
  const { start } = backend;
  let dies = false;
  backend.start = async (name, layer) => {
    const launch = await start(name, layer);
    if (layer) launches.push(name);
    // This relay ends by itself, soon after it has said hello.
    if (dies) launch.argv[2] += '; server.once("stream", () => setTimeout(process.exit, 50))';
    return launch;
  };
  const spareAfter = async (workspace) => {
    await workspace.sandbox.sh("echo work >work");
    while (launches.at(-1) === workspace.sandbox.name) await sleep(20);
    await workspace[Symbol.asyncDispose]();
    return launches.at(-1);
  };

  sparesOf(run).want(true);
  const spare = await spareAfter(await open());
  const second = await open();
  assert.deepEqual([second.sandbox.name, await second.sandbox.sh("ls")], [spare, "hello.txt\n"]);

  const stale = await spareAfter(second);
  repository.git("commit", "-q", "--amend", "-m", "Rewritten");
  const third = await open();
  assert.notEqual(third.sandbox.name, stale);

  dies = true;
  const dead = await spareAfter(third);
  dies = false;
  while ((await sparesOf(run).kept[0].sandbox)?.isOpen) await sleep(20);
  const fourth = await open();
  assert.notEqual(fourth.sandbox.name, dead);

  await spareAfter(fourth);
  sparesOf(run).want(false);
  await sandboxesRemoved();
  assert.deepEqual(await backend.sandboxes(), []);
});
