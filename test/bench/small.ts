// 20 tickets with an instant agent and gate, in a repository of 226 files.

import type { Figure, Options } from "../../scripts/bench.ts";
import { race } from "./night/race.ts";
import { jobs } from "./night/workload.ts";

export function measure(options: Options): Iterable<Figure> {
  return race((seed) => ({ seed, jobs: jobs(20), concurrency: 4, files: 203 }), { docker: 2, bwrap: 5 }, options);
}
