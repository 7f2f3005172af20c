// The peer on Docker and the kit on each backend, in turn, on the same work.

import type { Figure, Options } from "../../../scripts/bench.ts";
import { type Backend, median, type Night, type OurNight, ourNight, peerNight } from "./sides.ts";
import type { Workload } from "./workload.ts";

/** `targets` are the ratios to reach, by backend. Each run has a seed of its own. */
export function* race(
  workloadOf: (seed: number) => Workload,
  targets: Partial<Record<Backend, number>>,
  { seed, runs }: Options,
  gateRunsUnder?: number,
): Iterable<Figure> {
  const backends = Object.keys(targets) as Backend[];
  const theirs: Night[] = [];
  const ours = backends.map((): OurNight[] => []);
  for (let run = 0; run < runs; run++) {
    const workload = workloadOf(seed + run);
    theirs.push(peerNight(workload));
    for (const [i, backend] of backends.entries()) ours[i]?.push(ourNight(workload, backend));
  }

  const tickets = workloadOf(seed).jobs.length;
  const perTicket = (nights: Night[]): number => median(nights.map(({ gateRuns }) => gateRuns)) / tickets;
  const peer = median(theirs.map(({ seconds }) => seconds));
  yield { what: "the peer, on docker", value: peer, unit: "s" };
  if (gateRunsUnder) yield { what: "  its gate runs for each ticket", value: perTicket(theirs), unit: "" };
  for (const [i, backend] of backends.entries()) {
    const nights = ours[i] ?? [];
    const warm = median(nights.map(({ seconds }) => seconds));
    const cold = median(nights.map(({ seconds, coldSeconds }) => seconds + coldSeconds));
    yield { what: `Nightcrew on ${backend}, warm`, value: warm, unit: "s" };
    yield { what: "  times as fast", value: peer / warm, unit: "x", atLeast: targets[backend] };
    yield { what: "  cold, with the warm layer to build", value: cold, unit: "s" };
    yield { what: "  times as fast", value: peer / cold, unit: "x" };
    if (gateRunsUnder)
      yield { what: "  gate runs for each ticket", value: perTicket(nights), unit: "", under: gateRunsUnder };
  }
}
