// What each part can carry when nothing else holds it back: the lander, the gateway and GitHub's rate limits.

import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { KIT } from "../../lib/kit.ts";
import type { Figure, Options } from "../../scripts/bench.ts";
import { FakeGitHub } from "../support/github/server.ts";
import { call, conversation, provider, relayed } from "./night/calls.ts";
import { ourNight } from "./night/sides.ts";
import { jobs, Project } from "./night/workload.ts";

export async function* measure({ seed }: Options): AsyncIterable<Figure> {
  yield* lander(seed);
  yield* gateway();
  for (const land of ["local", "pr"]) yield* tracker(seed, land);
}

/** The agents are instant, so tickets always wait for it. */
function* lander(seed: number): Iterable<Figure> {
  const [tickets, gateSeconds] = [128, 4];
  const night = ourNight({ seed, jobs: jobs(tickets), concurrency: 64, files: 200, gateSeconds }, "bwrap");
  const value = (3600 * tickets) / (night.seconds - night.leadSeconds);
  yield { what: `lander: tickets an hour, with a ${gateSeconds} s gate`, value, unit: "" };
  yield { what: "  tickets for each gate run", value: tickets / night.gateRuns, unit: "" };
}

/** The callers and the provider share the gateway's process, so the real ceiling is higher. */
async function* gateway(): AsyncIterable<Figure> {
  await using direct = await provider(500);
  const relays = await Promise.all(Array.from({ length: 64 }, () => relayed(direct)));
  const [body, calls, began] = [conversation(200), 30, performance.now()];
  await Promise.all(
    relays.map(async (relay) => {
      await using _closed = relay;
      for (let i = 0; i < calls; i++) await call(relay, body);
    }),
  );
  const value = (1000 * calls * relays.length) / (performance.now() - began);
  yield { what: "gateway: 200 KB calls a second, from 64 relays", value, unit: "" };
}

async function* tracker(seed: number, land: string): AsyncIterable<Figure> {
  const tickets = 20;
  using project = new Project({ seed, jobs: jobs(tickets), concurrency: 4, files: 200 });
  const fake = await new FakeGitHub(join(project.home, "remote.git")).start();
  using _stopped = { [Symbol.dispose]: () => fake.stop() };
  project.sh("git clone -q --bare . ~/remote.git && git remote add origin ~/remote.git");
  for (let n = 1; n <= tickets; n++) fake.api("POST", "issues", { title: `Work ${n}`, labels: ["ready-for-agent"] });
  const settings = ["AGENT_SANDBOX=bwrap", "AGENT_TRACKER=github", `AGENT_LAND=${land}`, "AGENT_SELF_MERGE=gates"];
  await promisify(execFile)("make", ["-s", "-f", join(KIT, "Makefile"), "agent-run", ...settings], {
    cwd: project.root,
    env: { ...project.env, ...fake.env },
  });
  if (land === "pr") project.sh("git pull -q --ff-only origin main");
  project.checkLanded();

  const counted = fake.requests.filter((it) => it.counted);
  const writes = counted.filter(({ method, path }) => method !== "GET" && !path.endsWith("graphql"));
  const what = `GitHub, AGENT_LAND=${land}`;
  yield { what: `${what}: counted calls for each ticket`, value: counted.length / tickets, unit: "" };
  yield { what: "  writes among them", value: writes.length / tickets, unit: "" };
  // A user has 5,000 calls an hour, and 500 that create content. Every write is taken for one of those.
  yield { what: "  tickets an hour", value: tickets * Math.min(5000 / counted.length, 500 / writes.length), unit: "" };
}
