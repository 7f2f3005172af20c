// The names that keep checkouts apart where several share an engine or a cluster.

import assert from "node:assert/strict";
import { cpSync, renameSync, writeFileSync } from "node:fs";
import test from "node:test";
import { projectId } from "../lib/sandboxes/backend.ts";
import { checkoutId } from "../lib/sandboxes/checkout-id.ts";
import { engineId } from "../lib/sandboxes/engine.ts";
import { Repository } from "./support/repository.ts";

test("only a remote engine changes a checkout's id, and a copy at the very same path gets another", async () => {
  const { gitDir, state } = (await new Repository().open({ AGENT_SANDBOX: "none" })).repo;
  const inCluster = checkoutId(gitDir, "cluster");
  assert.equal(engineId(gitDir), projectId(gitDir));
  const onEngine = checkoutId(gitDir, "engine");
  writeFileSync(`${state}/ids/cluster/.DS_Store`, "");
  assert.deepEqual([checkoutId(gitDir, "cluster"), engineId(gitDir)], [inCluster, onEngine]);

  renameSync(state, `${state}-original`);
  cpSync(`${state}-original`, state, { recursive: true });
  assert.notEqual(checkoutId(gitDir, "cluster"), inCluster);
  assert.notEqual(engineId(gitDir), onEngine);
});
