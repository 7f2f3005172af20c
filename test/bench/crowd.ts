// 64 agents at once, on 128 tickets. They sleep for equal times, so all of them want a sandbox, or the lander, together.

import type { Figure, Options } from "../../scripts/bench.ts";
import { median, ourNight } from "./night/sides.ts";
import { jobs } from "./night/workload.ts";

const [AGENTS, TICKETS, WRITE, REVIEW, GATE] = [64, 128, 30, 15, 1];

export function* measure({ seed, runs }: Options): Iterable<Figure> {
  const all = jobs(TICKETS).map((job) => ({ ...job, write: WRITE, review: REVIEW }));
  const nights = Array.from({ length: runs }, (_, run) =>
    ourNight({ seed: seed + run, jobs: all, concurrency: AGENTS, files: 200, gateSeconds: GATE }, "bwrap"),
  );
  const ideal = (TICKETS / AGENTS) * (WRITE + REVIEW) + GATE;
  const seconds = median(nights.map((night) => night.seconds));
  yield { what: "agents at once", value: Math.min(...nights.map(({ most }) => most)), unit: "", atLeast: AGENTS };
  yield { what: "the ideal", value: ideal, unit: "s" };
  yield { what: "Nightcrew on bwrap", value: seconds, unit: "s" };
  yield { what: "  times the ideal", value: seconds / ideal, unit: "x", under: 1.2 };
  yield { what: "  the launcher's peak memory", value: Math.max(...nights.map(({ peakMb }) => peakMb)), unit: "MB" };
}
