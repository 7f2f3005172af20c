// Shared slots, keeping awake, the idle chore, preview, clean and wait, in-process.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, utimesSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { Stopped } from "../lib/command.ts";
import type { Started } from "../lib/events.ts";
import { KIT } from "../lib/kit.ts";
import { Awake, CAFFEINATE, INHIBIT } from "../lib/launcher/awake.ts";
import { Launcher, type Plan } from "../lib/launcher/launcher.ts";
import { takeLauncherLock } from "../lib/launcher/presence.ts";
import { SELF } from "../lib/lock.ts";
import type { Run } from "../lib/run.ts";
import { projectId } from "../lib/sandboxes/backend.ts";
import { folders } from "../lib/sandboxes/folders.ts";
import { type Claim, mayTake, Slots } from "../lib/slots.ts";
import { addTask } from "../lib/tasks/task.ts";
import { workTask } from "../lib/tasks/worker.ts";
import { pick } from "../lib/tickets.ts";
import { waitsOf } from "../lib/waits.ts";
import { clean } from "../scripts/operate/clean.ts";
import { preview } from "../scripts/operate/preview.ts";
import { wait } from "../scripts/operate/wait.ts";
import { planFor } from "../scripts/plan.ts";
import { type Files, Repository, scratch } from "./support/repository.ts";

const NONE = { AGENT_SANDBOX: "none", AGENT_RUNTIME: "custom" };
const ticket = (id: number, status = "ready-for-agent"): Files => ({
  [`tickets/${id}-work.md`]: `---\ntitle: Ticket ${id}\nstatus: ${status}\n---\nDo ${id}.\n`,
});
const tickets = (...ids: number[]): Files => Object.assign({}, ...ids.map((id) => ticket(id)));

async function until(isTrue: () => unknown): Promise<void> {
  for (let tries = 0; !isTrue(); tries++) {
    assert.ok(tries < 1500, `never came true: ${isTrue}`);
    await sleep(20);
  }
}

/** Runs `work` with scripts of these names first on PATH. */
async function withPrograms(programs: Record<string, string>, work: (bin: string) => Promise<void>): Promise<void> {
  const [bin, { PATH }] = [mkdtempSync(join(scratch, "bin")), process.env];
  for (const [name, script] of Object.entries(programs))
    writeFileSync(join(bin, name), `#!/bin/sh\nbin='${bin}' PATH='${PATH}'\n${script}\n`, { mode: 0o755 });
  process.env.PATH = `${bin}:${PATH}`;
  try {
    await work(bin);
  } finally {
    process.env.PATH = PATH;
  }
}

/** A loop in this process. Disposing of the result stops it. */
function launch(run: Run, plan: Partial<Plan>): AsyncDisposable {
  const lock = takeLauncherLock(run);
  const usual: Plan = { pipeline: async () => {}, gateBase: async () => undefined, forever: true };
  const working = new Launcher(run, { ...usual, ...plan }).work();
  return {
    async [Symbol.asyncDispose]() {
      run.stop(new Stopped("the test is over"));
      await working;
      lock[Symbol.dispose]();
    },
  };
}

test("the total is the least that is set, or else the most that is asked for, and a project alone is not limited", () => {
  const claim = (project: string, more: Partial<Claim> = {}): Claim => {
    return { project, state: "holds", asks: 2, total: 0, since: 5, ...more };
  };
  const [a, b] = [claim("a"), claim("b")];
  assert.equal(mayTake(a, [a, a, a]), true);
  assert.equal(mayTake(b, [a, a]), false);
  assert.equal(mayTake(claim("b", { asks: 3 }), [a, a]), true);
  assert.equal(mayTake(claim("b", { total: 9 }), [a, a]), true);
  assert.equal(mayTake(claim("b", { total: 9 }), [claim("a", { total: 1 })]), false);
  assert.equal(mayTake(claim("a", { total: 1 }), [a]), false);

  const waiting = (project: string, since: number): Claim => claim(project, { state: "waits", since });
  assert.equal(mayTake(a, [a, waiting("b", 9)]), false, "the one that holds fewer goes first");
  assert.equal(mayTake(b, [a, waiting("a", 1)]), true);
  assert.equal(mayTake(b, [a, waiting("c", 1)]), false, "and then the one that has waited longer");
  assert.equal(mayTake(b, [a, waiting("c", 9)]), true);
});

test("the slots of a process that is suspended or killed come free", async () => {
  const { config } = await new Repository().open({ AGENT_MACHINE_CONCURRENCY: "1" });
  const script = `const { Slots } = await import("./lib/slots.ts");
    new Slots("agent", "/other", { AGENT_MACHINE_CONCURRENCY: 1 }).take(1); console.log("held"); process.stdin.resume();`;
  const other = spawn(process.execPath, ["--import", "tsx", "--input-type=module", "-e", script], { cwd: KIT });
  const slots = new Slots("agent", "/mine", config);
  const canTake = (): boolean => {
    using slot = slots.take(1);
    slots.leaveLine();
    return Boolean(slot);
  };
  try {
    await once(other.stdout, "data");
    other.kill("SIGSTOP");
    assert.equal(canTake(), false);
    const folder = join(scratch, ".cache/nightcrew/slots/agent");
    const claim = join(folder, readdirSync(folder)[0] ?? "");
    utimesSync(claim, 1, 1);
    assert.equal(canTake(), true);
    utimesSync(claim, new Date(), new Date());
  } finally {
    other.kill("SIGKILL");
  }
  await once(other, "exit");
  assert.equal(canTake(), true);
});

test("two projects take turns at one gate slot, the wait has a reason, and a stop ends it", async () => {
  const open = (): Promise<Run> => new Repository().open({ AGENT_MACHINE_GATE_SLOTS: "1" });
  const [a, b, c] = [await open(), await open(), await open()];
  const order: string[] = [];
  let go = false;
  const first = a.gateSlots(() => until(() => go));
  const rest = [1, 2, 3].map(() => a.gateSlots(async () => order.push("a")));
  await until(() => waitsOf(a, "").length > 0);
  const late = b.gateSlots(async () => order.push("b"));
  const stopped = c.gateSlots(async () => order.push("c"));
  await until(() => /gate slots are all in use/.test(waitsOf(b, "").join()));
  c.stop(new Stopped("enough"));
  await assert.rejects(stopped, /enough/);
  assert.deepEqual([order.length, a.gateSlots.activeCount, a.gateSlots.pendingCount], [0, 2, 2]);
  go = true;
  await Promise.all([first, late, ...rest]);
  assert.ok(order.indexOf("b") <= 1, order.join());
  assert.deepEqual(
    [a, b, c].flatMap((run) => waitsOf(run, "")),
    [],
  );
});

test("a project that starts later gets its share of agents between passes, and concurrency changes live", async () => {
  const open = (): Promise<Run> => new Repository(tickets(1, 2, 3, 4)).open({ ...NONE, AGENT_CONCURRENCY: "2" });
  const [a, b] = [await open(), await open()];
  const agents = new Map([a, b].map((run) => [run, 0]));
  const pipeline: Plan["pipeline"] = async ({ whole, signal }, _, slot) => {
    agents.set(whole, (agents.get(whole) ?? 0) + 1);
    while (!signal.aborted && slot.keep()) await sleep(50);
    agents.set(whole, (agents.get(whole) ?? 0) - 1);
  };
  const shares = (): string => [...agents.values()].join();
  await using _a = launch(a, { pipeline });
  await until(() => shares() === "2,0");
  {
    await using _b = launch(b, { pipeline });
    await until(() => shares() === "1,1");
    await until(() => /agent slots are all in use/.test(waitsOf(b, "").join()));
  }
  a.journal.append({ type: "concurrency", agents: 3 });
  await until(() => shares() === "3,0");
  a.journal.append({ type: "concurrency", agents: 1 });
  await until(() => shares() === "1,0");
});

test("a launcher and a task share AGENT_CONCURRENCY", async () => {
  const repository = new Repository();
  const open = (): Promise<Run> => repository.open({ ...NONE, AGENT_CONCURRENCY: "2" });
  const [run, beside] = [await open(), await open()];
  const working = new Set<string>();
  const pipeline: Plan["pipeline"] = async ({ signal }, { id }) => {
    working.add(id);
    await until(() => signal.aborted);
  };
  const task = await addTask(beside, { text: "Paint" }, async () => {});
  const worker = workTask(beside, { pipeline, gateBase: async () => undefined }, task, true).catch(() => {});
  await until(() => working.size === 1);
  repository.write(tickets(1, 2, 3));
  await using _launcher = launch(run, { pipeline });
  try {
    await until(() => working.has("1"));
    assert.equal(run.locks.held().filter(([name]) => name.startsWith("ticket-")).length, 2);
  } finally {
    beside.stop(new Stopped("the task is over"));
    await worker;
  }
  await until(() => working.has("2"));
});

test("the idle chore waits for an empty queue that is not paused, is awaited, and cannot fail the run", async () => {
  const repository = new Repository();
  const run = await repository.open(NONE);
  let chores = 0;
  const whenIdle = async (): Promise<void> => {
    await sleep(100);
    chores++;
    throw new Error("the chore failed");
  };
  const work = (gateBase: Plan["gateBase"] = async () => undefined): Promise<boolean> =>
    new Launcher(run, { pipeline: async () => {}, gateBase, whenIdle }).work();
  run.journal.append({ type: "pause", paused: true });
  await work();
  run.journal.append({ type: "pause", paused: false });
  assert.deepEqual([chores, await work(), chores], [0, true, 1]);

  repository.write(ticket(1));
  const red = { gate: "test", command: "false", reason: "red", log: "" };
  await work(async (_, commit) => {
    run.journal.append({ type: "base", commit, red });
    return red;
  });
  assert.equal(chores, 1);
  assert.equal((await wait(run, undefined, 30))[0], 1);
});

test("only a real run of the whole queue audits, and only when asked to", async () => {
  const repository = new Repository();
  const [off, on] = [await repository.open(), await repository.open({ AGENT_AUDIT: "daily" })];
  const plans = [planFor(on, {}), planFor(off, {}), planFor(on, { only: ["1"] }), planFor({ ...on, dryRun: true }, {})];
  assert.deepEqual(
    plans.map(({ whenIdle }) => Boolean(whenIdle)),
    [true, false, false, false],
  );
});

test("promise 7: wait sees a ticket made just before it, gives up in time, and says what needs a person", async () => {
  const repository = new Repository({ ...ticket(2, "ready-for-human"), ...ticket(3, "needs-triage") });
  const run = await repository.open(NONE);
  let go = false;
  const pipeline: Plan["pipeline"] = async ({ tracker, signal }, claimed) => {
    await until(() => go || signal.aborted);
    await tracker.update(claimed, "done");
  };
  {
    await using _launcher = launch(await repository.open(NONE), { pipeline });
    assert.equal((await wait(run, undefined, 30))[0], 0);
    repository.write(ticket(1));
    await assert.rejects(wait(run, undefined, 1), /still at work after 1 s/);
    go = true;
    assert.deepEqual(await wait(run, await pick(run, "1"), 30), [0, "ticket 1 is done"]);
  }
  assert.match((await wait(run, await pick(run, "2"), 30)).join(), /^2,ticket 2 needs you.*agent-requeue N=2/s);
  assert.match((await wait(run, await pick(run, "3"), 30)).join(), /^2,ticket 3 is not queued/);

  const blocked = (id: number, by: number) => ({
    [`tickets/${id}.md`]: `# T\nStatus: ready-for-agent\nBlocked by: #${by}`,
  });
  repository.write({ ...ticket(4), ...blocked(5, 4), ...blocked(6, 5), ...blocked(7, 2) });
  await assert.rejects(wait(run, await pick(run, "6"), 1), /no launcher is running, with 1 ticket/);
  assert.match((await wait(run, await pick(run, "7"), 30)).join(), /^2,ticket 7 cannot go on.*held 2/s);
});

test("the machine is kept awake with no password, and released when the pipe closes", async () => {
  const hold = 'echo "$*" >>"$bin/calls"; touch "$bin/held"; cat; rm "$bin/held"';
  const inhibit = (help: string, refused: string): string =>
    `case $* in --help) echo '${help}' ;; *${refused}*) exit 1 ;; *) ${hold} ;; esac`;
  const cases: [string, Record<string, string>, RegExp][] = [
    [CAFFEINATE, { caffeinate: hold }, /^-i cat\n$/],
    [INHIBIT, { "systemd-inhibit": inhibit("--list", "--no-ask") }, /^--what=idle:sleep .* cat\n$/],
    [INHIBIT, { "systemd-inhibit": inhibit("--no-ask-password", "sleep") }, /^--no-ask-password --what=idle .* cat\n$/],
  ];
  for (const [script, programs, expected] of cases) {
    await withPrograms(programs, async (bin) => {
      const awake = new Awake(script);
      for (const _ of [1, 2]) awake.set(true);
      await until(() => existsSync(join(bin, "held")));
      awake.set(false);
      await until(() => !existsSync(join(bin, "held")));
      assert.match(readFileSync(join(bin, "calls"), "utf8"), expected);
    });
  }
});

test("preview names the files of each conflict, writes nothing, and does without merge-tree --stdin", async () => {
  const lines = (first: string, last: string): string => `${first}\n1\n2\n3\n4\n5\n${last}\n`;
  const repository = new Repository({ ...tickets(1, 2, 3, 4, 5, 6, 7), "a b\n.txt": lines("a", "z"), base: "old\n" });
  repository.branch("agent/1", { "a b\n.txt": lines("one", "z") });
  repository.branch("agent/2", { "a b\n.txt": lines("two", "z"), place: "a file\n" });
  repository.branch("agent/3", { "a b\n.txt": lines("a", "three") });
  repository.branch("agent/4", { base: "four\n" });
  repository.commit({ base: "new\n" });
  repository.branch("agent/5", { "place/inside": "five\n" });
  repository.git("branch", "agent/6");
  const objects = repository.git("count-objects", "-v");

  const view = await preview(await repository.open());
  const withBase = view.branches.map(({ id, conflicts }) => [id, ...conflicts].join());
  assert.deepEqual(withBase, ["1", "2", "3", "4,base", "5"]);
  assert.deepEqual(view.pairs, [
    { ids: ["1", "2"], files: ["a b\n.txt"] },
    { ids: ["2", "5"], files: ["place"] },
  ]);
  assert.equal(repository.git("count-objects", "-v"), objects);
  await withPrograms({ git: 'case $* in *--stdin*) exit 129 ;; esac; exec git "$@"' }, async () =>
    assert.deepEqual(await preview(await repository.open()), view),
  );
});

test("promise 5: clean removes what is left over, and never unlanded work or what is in use", async () => {
  const done = Object.assign({}, ...[1, 2, 3, 4].map((id) => ticket(id, "done")));
  const repository = new Repository({ ...done, ...ticket(5) });
  const run = await repository.open(NONE);
  const { journal, repo } = run;
  for (const name of ["1", "3", "5", "mine"]) repository.git("branch", `agent/${name}`);
  repository.branch("agent/2", { unlanded: "work" });
  repository.git("worktree", "add", "-q", join(scratch, "checkout"), "agent/3");
  const [tip, commit] = [repository.branch("agent/4", { four: "4" }), repository.commit({ four: "4" })];
  journal.append({
    type: "landed",
    ticket: "4",
    title: "",
    fingerprint: "",
    commit,
    tip,
    changelog: [],
    followups: [],
  });

  const store = folders("none", projectId(repo.gitDir));
  const [dead, uncollected, live] = ["1-dead-1", "1-dead-2", `${SELF}-1`];
  for (const name of [dead, uncollected, live]) await store.create(name, undefined, "copy");
  journal.append({ type: "started", ticket: "5", step: "implement", sandbox: uncollected } as Started);
  for (const layer of ["current", "old-failed"]) {
    mkdirSync(join(store.home, "layers", layer));
    repository.git("update-ref", `refs/nightcrew/layers/none/${layer}`, "main");
  }
  const logs = ["1-0-4-review.log", "1-1-5-implement.log", "1-2-setup.log"].map((name) => `20200101T000000-${name}`);
  for (const [i, name] of [...logs, "notes.md"].entries()) {
    const path = join(repo.state, "logs", name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, "");
    if (i !== 2) utimesSync(path, 1, 1);
  }
  const left = async (): Promise<string[][]> => [
    repository.git("for-each-ref", "--format=%(refname:lstrip=-1)", "refs/heads/agent", "refs/nightcrew").split("\n"),
    (await store.sandboxes()).sort(),
    (await store.layers()).sort(),
    readdirSync(join(repo.state, "logs")).sort(),
  ];

  const [before, told] = [await left(), [] as string[]];
  await clean({ ...run, dryRun: true }, 7, false, (line) => told.push(line));
  assert.deepEqual(await left(), before);
  assert.match(told.join("\n"), /would remove branch agent\/1\nkept branch agent\/2: it has work that never landed/);

  await clean(run, 7, true, () => {});
  assert.deepEqual(await left(), [
    ["2", "3", "5", "mine", "current", "old-failed"],
    [uncollected, live].sort(),
    ["current", "old-failed"],
    [...logs.slice(1), "notes.md"],
  ]);
  await store.remove([uncollected, live]);
  await clean(run, 7, false, () => {});
  assert.deepEqual((await left()).slice(0, 3), [["2", "3", "5", "mine", "current"], [], ["current"]]);
});
