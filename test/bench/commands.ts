// Each command that a user types, on a small project and a large one, start-up included.

import { appendFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Figure, Options } from "../../scripts/bench.ts";
import { history } from "../support/history.ts";
import { kitIn, median, timed } from "./night/sides.ts";
import { jobs, Project } from "./night/workload.ts";

const PROJECTS = {
  small: { jobs: jobs(20), files: 200, events: 200 },
  large: { jobs: jobs(2000), files: 13_000, commits: 50_000, events: 100_000 },
};
const VIEWS = [
  "agent-help",
  "agent-queue",
  "agent-status",
  "agent-report",
  "agent-cost",
  "agent-logs",
  "agent-preview",
  "agent-diff N=20",
];

async function untilFirstAgent(project: Project, make: (args: string) => string): Promise<number> {
  const began = Date.now();
  make("agent-start");
  try {
    for (; Date.now() - began < 120_000; await sleep(20)) {
      const journal = readFileSync(join(project.root, ".git/nightcrew/journal.jsonl"), "utf8");
      const at = /"at":"([^"]+)","type":"started"/.exec(journal)?.[1];
      if (at) return (Date.parse(at) - began) / 1000;
    }
    throw new Error("no agent started");
  } finally {
    make("agent-stop");
  }
}

export async function* measure({ seed, runs }: Options): AsyncIterable<Figure> {
  const cases = (["bwrap", "docker"] as const).flatMap((backend) =>
    Object.entries(PROJECTS).map(([size, shape]) => ({ backend, size, ...shape })),
  );
  for (const { backend, size, events, ...shape } of cases) {
    using project = new Project({ seed, concurrency: 1, ...shape });
    const make = kitIn(project, backend);
    using _cleaned = { [Symbol.dispose]: () => void make("agent-clean ALL=1") };
    const figure = (what: string, value: number): Figure => ({
      what: `${backend}, ${size}: ${what}`,
      value,
      unit: "s",
    });
    const time = (args: (run: number) => string): number =>
      median(Array.from({ length: runs }, (_, run) => timed(() => make(args(run)))));

    yield figure("agent-start to an agent, cold, once", await untilFirstAgent(project, make));
    yield figure(
      "agent-implement",
      time((run) => `agent-implement N=${10 + run}`),
    );
    for (const command of ["gates FRESH=1", "gates", "gates N=10 FRESH=1", "agent-doctor"])
      yield figure(
        command,
        time(() => command),
      );
    yield figure(
      "land",
      time((run) => `land N=${10 + run}`),
    );
    if (backend !== "bwrap") continue;

    // The views start no sandbox, and read the journal of many nights.
    make("agent-implement N=20");
    appendFileSync(join(project.root, ".git/nightcrew/journal.jsonl"), history(events));
    for (const view of VIEWS)
      yield figure(
        view,
        time(() => view),
      );
  }
}
