// The lander and its prefix search, on a model in which a commit is the list of branches merged into it.

import assert from "node:assert/strict";
import { once } from "node:events";
import { test } from "node:test";
import { setImmediate as tick } from "node:timers/promises";
import fc from "fast-check";
import pLimit from "p-limit";
import { Lander, type Outcome, type Ports } from "../lib/landing/lander.ts";
import { searchPrefixes } from "../lib/landing/search.ts";

const KINDS = ["good", "red", "stale", "rival", "pair", "flaky", "held", "refused", "broken"] as const;
const RED = { gate: "test", command: "test", reason: "exit code 1", log: "" };

const parts = (commit: string): string[] => commit.split(" ");
const ofKind = (commit: string, kind: string): string[] => parts(commit).filter((job) => job.startsWith(kind));
const isRed = (commit: string): boolean => ofKind(commit, "red").length > 0 || ofKind(commit, "pair").length > 1;

/**
 * A job is its kind and a number. `stale` conflicts with the base and a `rival` with another rival. Two of `pair` are
 * red together. `flaky` is red on its first run. Git will not move the base to `refused`, and cannot merge `broken`.
 */
function model(batchSize = 8, slots = 2, pause: () => Promise<unknown> = tick) {
  const limit = pLimit(slots);
  const [passed, flaked] = [new Set<string>(), new Set<string>()];
  const world = { base: "base", runs: [] as string[], faults: [] as string[] };
  const ports: Ports<string> = {
    batchSize,
    gatesAhead: true,
    freeSlots: () => slots - limit.activeCount - limit.pendingCount,
    async begin() {
      await pause();
      return {
        base: world.base,
        async merge(job, onto) {
          await pause();
          const commit = `${onto} ${job}`;
          if (job.startsWith("broken")) throw new Error("cannot merge");
          if (job.startsWith("stale") || ofKind(commit, "rival").length > 1) return { kind: "conflict", files: [] };
          return { kind: "merged", commit, holds: job.startsWith("held") ? ["Makefile"] : [] };
        },
      };
    },
    async gates(commit, fresh) {
      if (passed.has(commit) && !fresh) return undefined;
      world.runs.push(commit);
      await limit(pause);
      const flakes = ofKind(commit, "flaky").filter((job) => !flaked.has(job));
      for (const job of flakes) flaked.add(job);
      const red = isRed(commit) || flakes.length > 0;
      passed[red ? "delete" : "add"](commit);
      return red ? RED : undefined;
    },
    isExcused: async (_, base) => isRed(base),
    async move(base, tip, jobs) {
      await pause();
      if (base !== world.base) return "stale";
      if (ofKind(tip, "refused").length > 0) return { refused: "no" };
      if (tip !== base && (!passed.has(tip) || isRed(tip))) world.faults.push(`moved to ${tip}`);
      if (tip !== [base, ...jobs].join(" ")) world.faults.push(`${tip} is not ${jobs}`);
      world.base = tip;
      return "moved";
    },
  };
  const lander = new Lander(ports);
  const land = async (...jobs: string[]): Promise<string[]> =>
    (await Promise.all(jobs.map((job) => lander.land(job)))).map(({ kind }) => kind);
  return { world, ports, lander, land };
}

test("promise 1: for any mix of branches, the base moves only to gated green trees, and each good one lands once", async () => {
  const arrival = fc.record({ kind: fc.constantFrom("good", "user", ...KINDS), wait: fc.nat(12) });
  const scenario = fc.record({
    arrivals: fc.array(arrival, { minLength: 1, maxLength: 16, size: "max" }),
    batchSize: fc.integer({ min: 1, max: 10 }),
    slots: fc.integer({ min: 1, max: 5 }),
    delays: fc.array(fc.nat(5), { minLength: 1 }),
  });
  const property = fc.asyncProperty(scenario, async ({ arrivals, batchSize, slots, delays }) => {
    const ticks = async (count = 0): Promise<void> => {
      for (let i = 0; i < count; i++) await tick();
    };
    let turn = 0;
    const { world, lander } = model(batchSize, slots, () => ticks(delays[turn++ % delays.length]));
    const outcomes = await Promise.all(
      arrivals.map(async ({ kind, wait }, i): Promise<Outcome | undefined> => {
        await ticks(wait * 4);
        if (kind !== "user") return lander.land(kind + i).catch(() => undefined);
        world.base += ` user${i}`;
      }),
    );

    assert.deepEqual(world.faults, []);
    const expected = {
      good: "landed",
      flaky: "landed",
      red: "red",
      stale: "conflict",
      held: "held",
      refused: "waiting",
    };
    for (const [i, { kind }] of arrivals.entries()) {
      const outcome = outcomes[i];
      const times = parts(world.base).filter((job) => job === kind + i).length;
      assert.equal(times, outcome?.kind === "landed" || kind === "user" ? 1 : 0);
      if (outcome?.kind === "landed") assert.ok(`${world.base} `.startsWith(`${outcome.commit} `));
      if (kind === "pair" || kind === "rival") {
        assert.equal(ofKind(world.base, kind).length, 1);
        assert.equal(outcome?.kind, times ? "landed" : kind === "pair" ? "red" : "conflict");
      } else assert.equal(outcome?.kind, expected[kind], kind + i);
    }
  });
  await fc.assert(property, { seed: 1, numRuns: 2000 });
});

test("a green batch takes one gate run, and AGENT_BATCH limits it", async () => {
  const { world, land } = model(3);
  await land("a", "b", "c", "d");
  assert.deepEqual(world.runs, ["base a b c", "base a b c d"]);
});

test("an idle slot gates the next batch ahead, but not straight after a red", async () => {
  const { world, ports, land } = model(2);
  const { move } = ports;
  const moves: string[] = [];
  ports.move = (base, tip, jobs) => move(base, tip, jobs).finally(() => moves.push(jobs.join("")));
  await land("a", "b", "c", "d", "e");
  assert.deepEqual(
    [world.runs, moves],
    [
      ["base a b", "base a b c d", "base a b c d e"],
      ["ab", "cd", "e"],
    ],
  );
  await land("red");
  const { gates } = ports;
  const bases: string[] = [];
  ports.gates = (commit) => gates(commit, void bases.push(world.base));
  await land("f", "g", "h", "i", "j");
  assert.deepEqual(
    bases.map((base) => base.at(-1)),
    ["e", "g", "g"],
  );
});

test("a batch neither waits for the one gated ahead, nor fails with it, and a red stops that one's gates", async () => {
  const { ports, lander, land } = model(1);
  const { gates } = ports;
  const first = lander.land("a");
  ports.gates = (commit) =>
    commit === "base a b" ? first.then(() => Promise.reject(new Error("down"))) : gates(commit);
  await assert.rejects(lander.land("b"), /down/);
  assert.equal((await first).kind, "landed");

  ports.gates = (commit, fresh, signal) =>
    commit === "base a red c" ? once(signal, "abort").then(() => Promise.reject(signal.reason)) : gates(commit, fresh);
  assert.deepEqual(await land("red", "c"), ["red", "landed"]);
});

test("promise 1: a batch that is gated ahead does not carry a red one below it", async () => {
  const { ports, land } = model(1);
  const { gates } = ports;
  ports.gates = async (commit) => (commit === "base a" ? RED : gates(commit));
  assert.deepEqual(await land("a", "b"), ["red", "landed"]);
});

test("only the culprit's prefix is run a second time", async () => {
  const { world, land } = model(8, 1);
  assert.deepEqual(await land("a", "b", "red", "c"), ["landed", "landed", "red", "landed"]);
  assert.deepEqual(world.runs, ["base a b red c", "base a b", "base a b red", "base a b red", "base a b c"]);
});

test("a conflict with a branch that turns out red is no conflict", async () => {
  const { ports, land } = model();
  const { gates } = ports;
  ports.gates = async (commit) => (commit.includes("rival1") ? RED : gates(commit));
  assert.deepEqual(await land("rival1", "rival2"), ["red", "landed"]);
});

test("a red base blames no branch", async () => {
  const { world, land } = model();
  world.base = "red";
  assert.deepEqual(await land("a", "b"), ["waiting", "waiting"]);
});

test("a branch that was red only with a commit that the user has since dropped is not blamed", async () => {
  const { world, ports, land } = model();
  const { gates } = ports;
  world.base = "base pair1";
  ports.gates = (commit) => gates(commit).finally(() => (world.base = "base"));
  assert.deepEqual(await land("pair2"), ["landed"]);
});

test("promise 7: a base that keeps moving, and gates that keep flaking, are given up on", async () => {
  const moving = model();
  moving.ports.move = async () => "stale";
  assert.deepEqual(await moving.land("a"), ["waiting"]);
  const flaking = model();
  flaking.ports.gates = async (_, fresh) => (fresh ? undefined : RED);
  assert.deepEqual(await flaking.land("a"), ["held"]);
});

test("promise 7: one wait for the user answers the whole line", async () => {
  const { ports, lander } = model(1);
  let waits = 0;
  ports.begin = async () => {
    await tick(waits++);
    throw new Error("a rebase is under way");
  };
  await Promise.all(["a", "b", "c"].map((job) => assert.rejects(lander.land(job), /rebase/)));
  assert.equal(waits, 1);
});

test("an error in the gates fails only the branches in that run, and the lander goes on", async () => {
  const { world, ports, lander, land } = model();
  const { gates } = ports;
  ports.gates = (commit) => (commit === "base a" ? Promise.reject(new Error("engine down")) : gates(commit));
  const [, held] = await Promise.all([assert.rejects(lander.land("a"), /engine down/), land("held")]);
  assert.deepEqual([held, await land("b"), world.base], [["held"], ["landed"], "base b"]);
});

test("the search ends on a gated green prefix whose next is red, and gates none twice", async () => {
  const greens = fc.array(fc.boolean(), { minLength: 1, maxLength: 40, size: "max" });
  const property = fc.asyncProperty(greens, fc.integer({ min: -2, max: 50 }), async (isGreen, slots) => {
    const asked: number[] = [];
    const gate = async (length: number) => (asked.push(length) && isGreen[length - 1] ? undefined : `red ${length}`);
    const { green, red } = await searchPrefixes(isGreen.length, gate, () => slots);
    assert.ok(green === 0 || (isGreen[green - 1] && asked.includes(green)));
    assert.equal(red, green === isGreen.length ? undefined : `red ${green + 1}`);
    assert.equal(new Set(asked).size, asked.length);
    if (isGreen.at(-1)) assert.equal(asked.length, 1);
    if (slots <= 1) assert.ok(asked.length <= 1 + Math.ceil(Math.log2(isGreen.length)));
  });
  await fc.assert(property, { seed: 1, numRuns: 1000 });
});
