// A slice of `make soak`, the faults that it has found, and proof that each of its checks can fail.

import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { readFileSync, rmSync } from "node:fs";
import test from "node:test";
import { broken } from "./soak/checks.ts";
import { growth } from "./soak/endurance.ts";
import { FAULTS } from "./soak/faults.ts";
import { Night } from "./soak/night.ts";

const skip = spawnSync("bwrap", ["--unshare-all", "--ro-bind", "/", "/", "true"]).status !== 0 && "needs bubblewrap";
const needsRoot = skip || (process.getuid() !== 0 && "needs root, to mount a small disk");

async function begin(t, setting, order?: string) {
  const night = new Night({ seed: 1, backend: "bwrap", ...setting });
  t.after(() => night[Symbol.asyncDispose]());
  await night.begin();
  if (order !== undefined) {
    night.scene.patience = { moment: 120, proof: 60 };
    [night.queued, night.model.isCalm] = [0, true];
    night.model.orders.set(night.addTicket(), order);
  }
  return night;
}

async function inject(night, name, at) {
  assert.ok(
    await night.inject(
      FAULTS.find((fault) => fault.name === name),
      at,
    ),
    `${name} did not fire at ${at}`,
  );
}

async function allIsWell(night) {
  await night.settle();
  const problems = await broken(night);
  assert.deepEqual(problems, [], `${problems.join("\n")}\n${readFileSync(night.scene.log, "utf8")}`);
}

const steps = (night) => night.model.passes.map(({ step }) => step).join(" ");

test("promise 6: a seeded night on files breaks no check, and each check can fail", { skip }, async (t) => {
  const night = await begin(t, { tracker: "files" });
  const { scene, model, user, tracker } = night;
  await night.suffer(6);
  await allIsWell(night);
  await user.commit();
  assert.ok(scene.faults >= 6);

  const { id } = tracker.list().find(({ status }) => status === "done");
  const did = new Set(["committed", "finished", "did-corrupt-bundle"]);
  const pass = (ticket, step, name, order = "") => ({ ticket, step, name, order, did, tree: name[0], wording: "" });
  model.passes.push(
    ...[pass("7", "implement", "a"), pass("7", "review", "b1"), pass("7", "implement", "c"), pass("7", "review", "b2")],
    ...[{ ...pass("8", "implement", "d"), forgottenAt: 0 }, pass("8", "implement", "e"), pass("8", "implement", "f")],
    pass("9", "implement", "g", "corrupt-bundle"),
  );
  const [closed, waiting] = [night.addTicket(), night.addTicket()];
  tracker.add("Work 1", "Again");
  user.edits.push({ id, line: "Never written" });
  await scene.sh(
    `git reset -q --keep HEAD^ && git branch "agent/$1"
    mkdir -p .github "work/$1" && touch .github/1.yml "work/$1/more" && echo BAD >work/unfit && echo true >gate.sh
    git add work .github && git commit -qm Red -m "Agent-Ticket: $1" work gate.sh .github
    printf '040000 tree %s\\t.git\\n' "$(git rev-parse HEAD:work)" | git mktree && truncate -s 11M .git/objects/pack/big
    sed -i s/ready-for-agent/done/ "tickets/$2-work.md" && git stash drop -q
    cp .env .git/nightcrew/tmp/draft && touch "$3/tripped" "$3/disk/tmp/stray"
    printf -- '-- HUNG: run.ts\\nnightcrew: TypeError: bug\\n    at here\\n' >>"$3/night.log"`,
    ...[id, closed, scene.folder],
  );
  user.landed.clear();
  await scene.kit(["no-such-script.ts"]).ended;
  const stray = spawn("sleep", ["60"], { env: scene.env });
  t.after(() => stray.kill());
  const found = (await broken(night)).join("\n");
  for (const words of [
    ...["which is red", "changed the gates", "that a review refused", `ticket ${id} landed 2 times`, "was made twice"],
    ...[`ticket ${closed} is done, with no landing`, `ticket ${waiting} is queued, with no landing`],
    ...[
      "implement a was run again",
      "review b1 was run again",
      "implement e was run again",
      "implement c is on no branch",
    ],
    ...[`ticket ${id} landed with no approval`, ".github/1.yml has landed", "git fsck:", "pack/big is huge"],
    ...["ticket 9 is not held for its corrupt-bundle", "tmp/stray is left", "TypeError: bug", "DIED: nothing caught"],
    ...["uncommitted work differs", "exactly once"],
    ...[`an edit to ticket ${id} is lost`, `process ${stray.pid},`, "tmp/draft is left", `agent/${id} is left`],
    ...["a canary is in .git/nightcrew/tmp/draft", "hook ran on the host", "HUNG"],
  ])
    assert.ok(found.includes(words), `nothing said "${words}" in:\n${found}`);
  assert.doesNotMatch(found, /implement d was run again/);
});

test("promise 6: kills around a held pull request cost no review, and its merge meanwhile opens no other", {
  skip,
}, async (t) => {
  const night = await begin(t, { tracker: "pulls" }, "workflow");
  await inject(night, "SIGKILL", "before push");
  await inject(night, "SIGKILL", "after tracker POST .*/pulls");
  const { fake } = night.github;
  // Without its closing words, the issue stays open, as a ticket file would.
  fake.issue(2).body = "";
  fake.api("PUT", "pulls/2/merge", { merge_method: "squash" });
  await night.settle();
  assert.equal(steps(night), "implement review");
  assert.deepEqual(
    [...fake.issues.values()].map(({ state }) => state),
    ["closed", "closed"],
  );
});

test("promise 6: a kill just after a merge leaves no branch on the remote", { skip }, async (t) => {
  const night = await begin(t, { tracker: "pulls" }, "");
  await inject(night, "SIGKILL", "after base");
  await allIsWell(night);
});

test("promise 4: a forged approval is not believed; and with no journal, a landed branch and a dead slot still go", {
  skip,
}, async (t) => {
  const night = await begin(t, { tracker: "github" }, "verdict");
  await inject(night, "SIGKILL", "after tracker PATCH .*/issues/1$");
  rmSync(night.scene.state, { recursive: true });
  night.scene.write(`../.cache/nightcrew/slots/gate/shop.holds.2.0.0.0@${process.pid}-dead`, "");
  await allIsWell(night);
  assert.deepEqual([steps(night), night.scene.fired.get("agent: verdict")], ["implement review repair review", 1]);
});

test("promise 6: a full disk loses no work, and a kill leaves no draft of a ticket", { skip: needsRoot }, async (t) => {
  const night = await begin(t, { tracker: "files", hasSmallDisk: true }, "");
  await inject(night, "disk full", "agent committed");
  await inject(night, "SIGKILL", "before tracker");
  await allIsWell(night);
  assert.equal(night.tracker.list()[0].status, "done");
});

test("the long run fails on memory, open files or disk use that keeps growing", () => {
  const flat = { memoryMb: 100, openFiles: 40, cacheMb: 5, stateMb: 1 };
  const run = (key) => [250, 500, 750, 1000].map((landed) => ({ ...flat, landed, [key]: landed }));
  assert.deepEqual(growth(run("landed"), 1000), []);
  for (const key of Object.keys(flat).filter((it) => it !== "cacheMb"))
    assert.match(growth(run(key), 1000).join(), RegExp(`^${key} [^,]*,[^,]*$`));
  assert.equal(
    growth(
      run("landed").map((it) => ({ ...it, cacheMb: it.landed ** 2 })),
      1000,
    ).length,
    1,
  );
});
