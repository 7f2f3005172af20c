// Whether a ticket costs more in a long queue, or on a long history. The agent and the gate are instant.

import type { Figure, Options } from "../../scripts/bench.ts";
import { median, ourNight } from "./night/sides.ts";
import { jobs } from "./night/workload.ts";

export function* measure({ seed, runs }: Options): Iterable<Figure> {
  const cost = (tickets: number, commits: number): { ms: number; peakMb: number } => {
    const nights = Array.from({ length: runs }, (_, run) =>
      ourNight({ seed: seed + run, jobs: jobs(tickets), concurrency: 4, files: 200, commits }, "bwrap"),
    );
    // Start-up is left out, since it would weigh more on each of few tickets, and so flatter the many.
    const ms = (median(nights.map(({ seconds, leadSeconds }) => seconds - leadSeconds)) * 1000) / tickets;
    return { ms, peakMb: Math.max(...nights.map(({ peakMb }) => peakMb)) };
  };
  const usual = cost(50, 50);
  yield { what: "for each ticket, of 50, on 50 commits", value: usual.ms, unit: "ms" };
  for (const [tickets, commits] of [
    [500, 50],
    [50, 50_000],
  ]) {
    const { ms, peakMb } = cost(tickets, commits);
    yield { what: `for each ticket, of ${tickets}, on ${commits} commits`, value: ms, unit: "ms" };
    yield { what: "  times the first", value: ms / usual.ms, unit: "x", under: 1.25 };
    yield { what: "  the launcher's peak memory", value: peakMb, unit: "MB", under: 250 };
  }
}
