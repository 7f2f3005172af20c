// The small row, with 16,000 installed files.

import type { Figure, Options } from "../../scripts/bench.ts";
import { race } from "./night/race.ts";
import { jobs } from "./night/workload.ts";

export function measure(options: Options): Iterable<Figure> {
  return race(
    (seed) => ({ seed, jobs: jobs(20), concurrency: 4, files: 200, installed: 16_000 }),
    { docker: 5, bwrap: 5 },
    options,
  );
}
