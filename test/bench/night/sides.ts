// Times one night on a fresh copy of a workload, as the kit or as the peer, and checks what landed.

import { execFileSync } from "node:child_process";
import { copyFileSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { KIT } from "../../../lib/kit.ts";
import { Project, type Workload } from "./workload.ts";

export type Backend = "docker" | "bwrap";

export interface Night {
  /** From the command's start to its end, with the warm layer built. */
  seconds: number;
  gateRuns: number;
}

export interface OurNight extends Night {
  /** To build the warm layer, once. */
  coldSeconds: number;
  /** From the command's start to its first agent. */
  leadSeconds: number;
  peakMb: number;
  /** The most passes that were under way at once. */
  most: number;
  passes: { step: string; ticket: string }[];
}

const PEER = ["@ai-hero/sandcastle@0.13.0", "p-limit@7", "p-queue@8"];
const PEER_HOME = join(KIT, ".cache/peer");
const IMAGE = "localhost/nightcrew-bench";
const PEAK = `process.on("exit", () => require("fs").writeFileSync(process.env.HOME + "/peak", "" + process.resourceUsage().maxRSS))`;

export function timed(work: () => unknown): number {
  const started = performance.now();
  work();
  return (performance.now() - started) / 1000;
}

export function median(values: number[]): number {
  return values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)] ?? Number.NaN;
}

let isPrepared = false;

/** Both sides get this image. Its process 1 exits on SIGTERM, or the peer would lose 10 s on each ticket. */
export function preparePeer(): void {
  if (isPrepared) return;
  const from = process.env.AGENT_IMAGE ?? process.env.TEST_IMAGE ?? "docker.io/library/node:22-bookworm";
  const input = `FROM ${from}\nRUN mkdir -p -m 777 /home/agent\nENTRYPOINT ["sh", "-c", "trap 'exit 0' TERM; sleep infinity & wait"]\n`;
  execFileSync("docker", ["build", "-q", "--network", "none", "-t", IMAGE, "-"], { input, stdio: "pipe" });
  mkdirSync(PEER_HOME, { recursive: true });
  if (!existsSync(join(PEER_HOME, "node_modules/p-queue")))
    execFileSync("npm", ["install", "--prefix", PEER_HOME, "--ignore-scripts", "--no-audit", "--no-fund", ...PEER]);
  copyFileSync(join(import.meta.dirname, "peer.mjs"), join(PEER_HOME, "peer.mjs"));
  isPrepared = true;
}

export function peerNight(workload: Workload): Night {
  preparePeer();
  using project = new Project(workload);
  const env = {
    PEER: join(PEER_HOME, "peer.mjs"),
    NIGHT: JSON.stringify({ workload, gate: project.gate, image: IMAGE }),
  };
  let printed = "";
  const seconds = timed(() => {
    printed = project.sh('node "$PEER" "$NIGHT"', "", env);
  });
  project.checkLanded();
  return { seconds, gateRuns: Number(/gate runs: (\d+)/.exec(printed)?.[1]) };
}

/** Runs the kit's Make targets in a project. */
export function kitIn(project: Project, backend: Backend): (args: string, env?: Record<string, string>) => string {
  if (backend === "docker") preparePeer();
  const settings = { KIT, AGENT_SANDBOX: backend, AGENT_IMAGE: IMAGE };
  return (args, env) => project.sh(`make -s -f "$KIT/Makefile" ${args}`, "", { ...settings, ...env });
}

export function ourNight(workload: Workload, backend: Backend): OurNight {
  using project = new Project(workload);
  const make = kitIn(project, backend);
  writeFileSync(join(project.home, "peak.cjs"), PEAK);
  try {
    const coldSeconds = timed(() => make("agent-build"));
    const began = Date.now();
    const seconds = timed(() => make("agent-run", { NODE_OPTIONS: `--require "${project.home}/peak.cjs"` }));
    project.checkLanded();
    const lines = readFileSync(join(project.root, ".git/nightcrew/journal.jsonl"), "utf8").trim().split("\n");
    const events = lines.map((line) => JSON.parse(line));
    let [open, most] = [0, 0];
    for (const { type } of events) {
      open += Number(type === "started") - Number(type === "pass");
      most = Math.max(most, open);
    }
    return {
      seconds,
      most,
      coldSeconds,
      leadSeconds: (Date.parse(events.find(({ type }) => type === "started").at) - began) / 1000,
      // One that was cut short counts too.
      gateRuns: events.filter(({ type }) => type === "gated").length,
      peakMb: Number(readFileSync(join(project.home, "peak"), "utf8")) / 1024,
      passes: events.filter(({ type }) => type === "pass"),
    };
  } finally {
    make("agent-clean ALL=1");
  }
}
