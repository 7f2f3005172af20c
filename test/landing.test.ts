// The lander on real git, while the user works in the same repository. A function stands in for the gates.

import assert from "node:assert/strict";
import { chmodSync, existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import fc from "fast-check";
import { moveBase, operationOn } from "../lib/git/checkout.ts";
import { landedOn } from "../lib/git/landed.ts";
import { Lander, type Outcome } from "../lib/landing/lander.ts";
import { localPorts } from "../lib/landing/local.ts";
import type { Run } from "../lib/run.ts";
import { type Files, Repository, scratch } from "./support/repository.ts";

const RED = { gate: "test", command: "test", reason: "exit code 1", log: "" };
const TICKET = (id: number): string => `---\ntitle: Ticket ${id}\nstatus: ready-for-agent\n---\nDo ${id}.\n`;

/** Ticket n's branch holds the nth set of files. A tree is red with a file named red*, or with two named pair*. */
class Project extends Repository {
  readonly passed = new Set<string>();
  /** Runs once, during the next gate run. */
  meanwhile?: () => unknown;

  constructor(
    readonly work: Files[],
    files: Files = {},
  ) {
    const tickets = Object.fromEntries(work.map((_, i) => [`tickets/${i + 1}-work.md`, TICKET(i + 1)]));
    super({ "hello.txt": "hello\n", "notes.txt": "notes\n", ".gitignore": "local*\n", ...tickets, ...files });
    for (const [i, edits] of work.entries()) this.branch(`agent/${i + 1}`, edits);
  }

  read = (path: string): string => readFileSync(resolveIn(this.root, path), "utf8");
  landed = (): string =>
    this.git("log", "--reverse", "--first-parent", "--format=%(trailers:key=Agent-Ticket,valueonly)", "main")
      .replace(/\s+/g, " ")
      .trim();

  /** Hands in every branch at once. Each outcome is its kind, or the reason that it waits. */
  async land(env: Record<string, string> = {}, before?: (run: Run) => unknown): Promise<string[]> {
    const run = await this.open(env);
    before?.(run);
    const gates = async (_: Run, commit: string) => {
      const { meanwhile } = this;
      this.meanwhile = undefined;
      await meanwhile?.();
      const names = this.git("ls-tree", "--name-only", commit);
      if (/^red|^pair.*\npair/m.test(names)) return RED;
      this.passed.add(commit);
    };
    const lander = new Lander(localPorts(run, gates, gates));
    const { tickets } = await run.tracker.list();
    const outcomes: Outcome[] = await Promise.all(
      tickets.map((ticket) =>
        lander.land({ run, ticket, tip: this.git("rev-parse", `agent/${ticket.id}`), byHand: false }),
      ),
    );
    return outcomes.map((outcome) => (outcome.kind === "waiting" ? outcome.reason : outcome.kind));
  }
}

const resolveIn = (root: string, path: string): string => (path.startsWith("/") ? path : join(root, path));
const ONE: Files[] = [{ "1.txt": "one" }];

test("promise 1: through real git, the base stops only on gated commits, and each good branch lands once", async () => {
  const kinds = fc.array(fc.constantFrom("good", "good", "red", "pair", "rival", "held"), {
    minLength: 5,
    maxLength: 7,
  });
  const property = fc.asyncProperty(kinds, fc.nat(5), fc.boolean(), fc.boolean(), async (mix, batch, squash, away) => {
    const name = (kind: string, i: number): string => ({ rival: "hello.txt", held: `${i}.mk` })[kind] ?? kind + i;
    const project = new Project(mix.map((kind, i) => ({ [name(kind, i)]: `work ${i}` })));
    if (away) project.git("checkout", "-qb", "mine");
    const outcomes = await project.land({ AGENT_BATCH: `${batch + 1}`, AGENT_MERGE: squash ? "squash" : "merge" });

    const later = { good: "landed", pair: "red", rival: "conflict" };
    const expected = mix.map((kind, i) =>
      kind in later && mix.indexOf(kind) === i ? "landed" : (later[kind] ?? kind),
    );
    assert.deepEqual(outcomes, expected);
    const ids = expected.flatMap((outcome, i) => (outcome === "landed" ? [`${i + 1}`] : []));
    assert.deepEqual(project.landed().split(" ").sort(), ids);
    assert.equal(project.git("rev-list", "--count", "--first-parent", "main"), `${ids.length + 1}`);
    assert.equal(project.git("rev-list", "--count", "--merges", "main"), `${squash ? 0 : ids.length}`);
    for (const stop of project.git("rev-list", "-g", "main").split("\n").slice(0, -1))
      assert.ok(project.passed.has(stop));
    assert.equal(project.git("status", "--porcelain"), "");
  });
  await fc.assert(property, { seed: 1, numRuns: 5, endOnFailure: true });
});

test("promise 5: edits, the index, untracked files and the stash survive a landing", async () => {
  const project = new Project(ONE);
  project.write({ "notes.txt": "stashed" });
  project.git("stash");
  project.write({ "hello.txt": "staged", "new.txt": "new" });
  project.git("add", "hello.txt");
  project.write({ "hello.txt": "edited", "notes.txt": null });
  const state = (): string[] =>
    ["status --porcelain", "diff", "diff --cached", "rev-list -g stash"].map((line) => project.git(...line.split(" ")));
  const before = state();
  assert.deepEqual(await project.land(), ["landed"]);
  assert.deepEqual(state(), before);
  assert.equal(project.read("1.txt"), "one");
});

const IN_THE_WAY: [string, Files, (project: Project) => unknown, string][] = [
  ["an edit", { "hello.txt": "theirs" }, (project) => project.git("config", "merge.autoStash", "true"), "hello.txt"],
  ["an untracked file", { "new.txt": "theirs" }, () => {}, "new.txt"],
  ["an ignored file", { "local.env": "theirs" }, () => {}, "local.env"],
  ["an ignored file where a folder would go", { "local/a": "theirs" }, () => {}, "local"],
  ["an ignored folder where a file would go", { local: "theirs" }, () => {}, "local/a"],
  [
    "an edit that git was told to overlook, with autoStash on",
    { "hello.txt": "theirs" },
    (project) =>
      project.git("update-index", "--assume-unchanged", "hello.txt") + project.git("config", "merge.autoStash", "true"),
    "hello.txt",
  ],
];
for (const [name, theirs, prepare, mine] of IN_THE_WAY) {
  test(`promise 5: ${name}, made during the gates, stays and stops no other ticket`, async () => {
    const project = new Project([{ a: "" }, theirs, { b: "" }]);
    prepare(project);
    project.meanwhile = () => project.write({ [mine]: "mine" });
    const [, reason = ""] = await project.land();
    assert.match(reason, /would overwrite|will not move/);
    assert.ok(reason.includes(mine.split("/")[0] ?? mine), reason);
    assert.deepEqual([project.landed(), project.read(mine), project.git("stash", "list")], ["1 3", "mine", ""]);
  });
}

test("promise 5: the move itself overwrites nothing, and only goes from the commit that was gated on", async () => {
  const project = new Project([{ "local.env": "theirs" }, { "hello.txt": "theirs" }, { a: "" }]);
  project.git("config", "merge.autoStash", "true");
  const { repo } = await project.open();
  const start = project.git("rev-parse", "main");
  project.write({ "local.env": "mine", "hello.txt": "mine" });
  for (const branch of ["agent/1", "agent/2"]) assert.ok(Object(await moveBase(repo, start, branch, 1)).refused);
  assert.deepEqual([project.read("local.env"), project.read("hello.txt")], ["mine", "mine"]);
  assert.equal(await moveBase(repo, project.git("rev-parse", "agent/1"), "agent/3"), "stale");
  project.git("checkout", "-qb", "mine");
  assert.equal(await moveBase(repo, project.git("rev-parse", "agent/1"), "agent/3"), "stale");
  assert.equal(project.git("rev-parse", "main"), start);
});

test("promise 5: a commit made during the gates stands, and the batch is gated again on it", async () => {
  const project = new Project([{ pair1: "" }, { a: "" }]);
  let mine = "";
  project.meanwhile = () => (mine = project.commit({ pair2: "" }));
  assert.deepEqual(await project.land(), ["red", "landed"]);
  assert.equal(project.git("rev-parse", "main^"), mine);
});

test("promise 5: a commit dropped during the gates does not come back", async () => {
  const project = new Project(ONE);
  const fork = project.commit({ "dropped.txt": "" });
  const commit = project.branch("agent/1", { "1.txt": "one" });
  project.meanwhile = () => project.git("reset", "-q", "--hard", "HEAD^");
  const pass = { type: "pass", ticket: "1", step: "implement", outcome: "done", summary: "", commit, fork } as const;
  await project.land({}, (run) => run.journal.append({ ...pass, issues: [], changelog: [], followups: [] }));
  assert.equal(project.landed(), "1");
  assert.ok(!project.git("rev-list", "main").includes(fork));
  assert.deepEqual([project.read("1.txt"), existsSync(join(project.root, "dropped.txt"))], ["one", false]);
});

test("promise 5: a branch switched to during the gates is left alone, even one that lacks the ticket", async () => {
  const project = new Project(ONE);
  const mine = project.branch("mine", { "tickets/1-work.md": null });
  project.meanwhile = () => project.git("checkout", "-q", "mine") + project.branch("main", { "pulled.txt": "" });
  assert.deepEqual(await project.land(), ["landed"]);
  assert.deepEqual([project.git("rev-parse", "HEAD"), project.git("status", "--porcelain")], [mine, ""]);
  assert.match(project.git("show", "main:tickets/1-work.md"), /status: done/);
});

test("promise 5: a base in a linked worktree moves there, with its edits and no reverse diff", async () => {
  const project = new Project(ONE);
  const linked = join(scratch, "linked ü");
  project.git("checkout", "-qb", "mine");
  project.git("worktree", "add", "-q", linked, "main");
  writeFileSync(join(linked, "hello.txt"), "mine");
  assert.deepEqual(await project.land(), ["landed"]);
  assert.equal(project.git("-C", linked, "status", "--porcelain"), " M hello.txt");
  assert.deepEqual([project.read(join(linked, "1.txt")), project.git("status", "--porcelain")], ["one", ""]);
});

for (const [begin, end] of [
  ["rebase other", "rebase --abort"],
  ["merge other", "merge --abort"],
  ["cherry-pick other", "cherry-pick --abort"],
  ["bisect start main main~3", "bisect reset"],
] as const) {
  test(`promise 5: landing waits for a git ${begin.split(" ")[0]} begun during the gates`, async () => {
    const project = new Project(ONE);
    project.branch("other", { "hello.txt": "other" });
    const [, , tip] = ["a", "b", "c"].map((text) => project.commit({ "hello.txt": text }));
    const { repo } = await project.open();
    const gated = new Promise((resolve) => {
      project.meanwhile = async () => resolve(await repo.sh.try`git ${begin.split(" ")}`);
    });
    const landing = project.land();
    await gated;
    assert.ok(operationOn(repo, "main")?.includes(begin.split(" ")[0] ?? begin));
    assert.equal(await moveBase(repo, `${tip}`, project.branch("later", { later: "" })), "stale");
    assert.equal(project.git("rev-parse", "main"), tip);
    await repo.sh`git ${end.split(" ")}`;
    assert.deepEqual(await landing, ["landed"]);
  });
}

test("an index that stays locked is named, and the lock is left alone", async () => {
  const project = new Project(ONE);
  project.write({ ".git/index.lock": "" });
  assert.match((await project.land()).join(), /index\.lock/);
  rmSync(join(project.root, ".git/index.lock"));
  assert.deepEqual(await project.land(), ["landed"]);
});

test("promise 2: no hook, file monitor or merge driver runs on the host", async () => {
  const lines = "1\n2\n3\n4\n5\n";
  const project = new Project([{ "hello.txt": `${lines}end\n` }], {
    "hello.txt": lines,
    ".gitattributes": "*.txt merge=own",
  });
  project.commit({ "hello.txt": `start\n${lines}` });
  const ran = join(scratch, "ran");
  for (const hook of ["post-merge", "reference-transaction", "post-index-change"]) {
    project.write({ [`.git/hooks/${hook}`]: `#!/bin/sh\ntouch '${ran}'\n` });
    chmodSync(join(project.root, ".git/hooks", hook), 0o755);
  }
  for (const key of ["core.fsmonitor", "merge.own.driver"]) project.git("config", key, ".git/hooks/post-merge");
  assert.deepEqual(await project.land(), ["landed"]);
  assert.deepEqual([existsSync(ran), project.read("hello.txt")], [false, `start\n${lines}end\n`]);
});

test("the user's merge and trailer settings do not change what lands", async () => {
  const project = new Project(ONE);
  const settings = "merge.ff=false merge.verifySignatures=true branch.main.mergeOptions=--squash trailer.separators=#";
  for (const setting of `${settings} pull.twohead=ours color.ui=always`.split(" "))
    project.git("config", ...setting.split("="));
  assert.deepEqual(await project.land(), ["landed"]);
  const [{ repo }, tip] = [await project.open(), project.git("rev-parse", "main")];
  assert.ok(project.passed.has(tip));
  assert.equal(
    (await landedOn(repo, tip))({ id: "1", fingerprint: project.git("log", "-1", "--format=%b").slice(-26) }),
    tip,
  );
});

test("an agent's words cannot pass for another ticket's landing", async () => {
  const project = new Project(ONE);
  const forged = "Done\n\nAgent-Ticket: 2";
  const commit = project.branch("agent/1", { a: "" }, "main", forged);
  const pass = { type: "pass", ticket: "1", step: "implement", outcome: "done", summary: forged, commit } as const;
  await project.land({}, (run) => run.journal.append({ ...pass, issues: [], changelog: [], followups: [] }));
  const landed = await landedOn((await project.open()).repo, project.git("rev-parse", "main"));
  assert.deepEqual([project.landed(), landed({ id: "2", fingerprint: "" })], ["1", undefined]);
});

test("a ticket edited, or a branch moved, during the gates does not land", async () => {
  const project = new Project([{ a: "" }, { b: "" }, { c: "" }]);
  project.meanwhile = () => {
    project.write({ "tickets/1-work.md": `${TICKET(1)}And more.\n` });
    project.branch("agent/2", { d: "" }, "agent/2");
  };
  assert.deepEqual(await project.land(), [
    "its ticket was edited after the review",
    "its branch changed while it waited to land",
    "landed",
  ]);
});
