// 60 tickets of uneven length, with chains of blockers, conflicts and repairs, against the best that any order could do.

import type { Figure, Options } from "../../scripts/bench.ts";
import { median, ourNight } from "./night/sides.ts";
import { type Job, jobs, pick, randomFrom, type Workload } from "./night/workload.ts";

const [SLOTS, GATE_SECONDS] = [4, 1];

function workload(seed: number): Workload {
  const random = randomFrom(seed);
  const all = jobs(60);
  // Most are short, and a few are ten times as long.
  for (const job of all) [job.write, job.review] = [Math.round(1.5 * 10 ** (random() ** 2)), 1 + Math.round(random())];
  const drawn = pick(all, 60, random);
  for (const job of drawn.splice(0, 6)) job.isRedAtFirst = true;
  for (const chain of [5, 4, 3, 3].map((length) => drawn.splice(0, length)))
    for (const [i, job] of chain.entries()) job.blocker = chain[i - 1]?.id;
  // Neighbours start together, so that they really conflict.
  const pairs = drawn.filter(({ id }) => id % 2 === 1 && drawn.includes(all[id]));
  for (const { id } of pairs.slice(0, 4)) all[id - 1].clash = all[id].clash = id;
  return { seed, jobs: all, concurrency: SLOTS, files: 200, gateSeconds: GATE_SECONDS };
}

/** The larger of the critical path, and all the agents' work divided by the slots. A pair's conflict counts once at most. */
function ideal({ jobs: all }: Workload, resolved: Set<number>): number {
  const rounds = ({ id, isRedAtFirst }: Job): number => 1 + Number(Boolean(isRedAtFirst)) + Number(resolved.has(id));
  const work = (job: Job): number => rounds(job) * (job.write + job.review);
  const path = (job?: Job): number =>
    job ? work(job) + GATE_SECONDS * (job.isRedAtFirst ? 2 : 1) + path(all[(job.blocker ?? 0) - 1]) : 0;
  return Math.max(all.reduce((sum, job) => sum + work(job), 0) / SLOTS, ...all.map(path));
}

export function* measure({ seed, runs }: Options): Iterable<Figure> {
  const nights = Array.from({ length: runs }, (_, run) => {
    const night = workload(seed + run);
    const { seconds, passes } = ourNight(night, "bwrap");
    const resolved = new Set(passes.filter(({ step }) => step === "resolve").map(({ ticket }) => Number(ticket)));
    if (resolved.size === 0 || passes.filter(({ step }) => step === "repair").length < 6)
      throw new Error("the night lacked its conflicts or its repairs");
    return { seconds, best: ideal(night, resolved) };
  });
  yield { what: "the ideal", value: median(nights.map(({ best }) => best)), unit: "s" };
  yield { what: "Nightcrew on bwrap", value: median(nights.map(({ seconds }) => seconds)), unit: "s" };
  yield {
    what: "  times the ideal",
    value: median(nights.map(({ seconds, best }) => seconds / best)),
    unit: "x",
    under: 1.2,
  };
}
