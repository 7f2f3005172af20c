// 40 tickets, 8 at once, with 1 s for each pass and a 4 s gate. One in ten is red at first.

import type { Figure, Options } from "../../scripts/bench.ts";
import { race } from "./night/race.ts";
import { jobs, pick, randomFrom, type Workload } from "./night/workload.ts";

function workload(seed: number): Workload {
  const all = jobs(40, 1);
  for (const job of pick(all, 4, randomFrom(seed))) job.isRedAtFirst = true;
  return { seed, jobs: all, concurrency: 8, files: 200, gateSeconds: 4 };
}

export function measure(options: Options): Iterable<Figure> {
  return race(workload, { docker: 2.5 }, options, 0.8);
}
