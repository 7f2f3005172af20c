// What make agent-ci carries from one clone to the next.

import assert from "node:assert/strict";
import { test } from "node:test";
import { hold, requeue } from "../lib/hold.ts";
import { journalToKeep, journalToTake, noteTicketsAsCloned } from "../lib/pulls/state-journal.ts";
import { workInCi } from "../scripts/ci.ts";
import { onGitHub } from "./support/github/scene.ts";
import { Repository } from "./support/repository.ts";

test("promise 2: the state branch names no file outside the logs, and no branch to push to", async () => {
  const run = await new Repository().open();
  const events = [
    { type: "red", red: { log: "<nightcrew>/../../secret" } },
    { type: "published", branch: "main" },
  ];
  const taken = journalToTake(run, `${events.map((event) => JSON.stringify(event)).join("\n")}\nnull\n{torn`);
  assert.deepEqual(
    taken
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line)),
    [{ type: "red", red: { log: `${run.repo.state}/logs/secret` } }, { type: "published" }],
  );
});

test("promise 7: a note in the runner's copy of a ticket does not lift its hold in the next clone", async () => {
  const run = await new Repository({ "tickets/1.md": "# One\nStatus: ready-for-agent\n" }).open();
  const ticket = await run.tracker.read("1");
  run.journal.append({ type: "run" });
  await noteTicketsAsCloned(run);
  await requeue(run, ticket, "try again");
  await hold(run, ticket, "still red");
  assert.notEqual(run.journal.progress(ticket).held.revision, ticket.revision);
  assert.equal(JSON.parse(journalToKeep(run).trim().split("\n").at(-1)).revision, ticket.revision);
});

test("Linear's tickets are not worked in a public repository's CI", async (t) => {
  const run = await (await onGitHub(t, { withRemote: true })).project.open();
  const linear = { ...run, config: { ...run.config, AGENT_LAND: "pr" }, tracker: { name: "linear" } };
  await assert.rejects(workInCi(linear, 1), /this repository is public/);
});
