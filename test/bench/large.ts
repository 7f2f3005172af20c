// The small row, with 13,000 tracked files.

import type { Figure, Options } from "../../scripts/bench.ts";
import { race } from "./night/race.ts";
import { jobs } from "./night/workload.ts";

export function measure(options: Options): Iterable<Figure> {
  return race((seed) => ({ seed, jobs: jobs(20), concurrency: 4, files: 13_000 }), { docker: 3, bwrap: 3 }, options);
}
