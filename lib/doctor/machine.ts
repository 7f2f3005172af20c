// Checks of the machine, which need no repository.

import { existsSync, statfsSync, statSync } from "node:fs";
import { availableParallelism, homedir, totalmem } from "node:os";
import { SECRETS_FILE } from "../config/secrets.ts";
import { messageOf } from "../failure.ts";
import { findRoot } from "../git/repo.ts";
import { engineShell } from "../sandboxes/container.ts";
import { shell } from "../shell.ts";
import { count } from "../terminal.ts";
import { type Check, type Finding, fail, warn } from "./check.ts";
import { bareSandbox } from "./sandbox.ts";

const GB = 2 ** 30;

/** scripts/exec.sh has already refused one that is too old. */
export const node: Check = () => `${process.versions.node}, at ${process.execPath}`;

export const git: Check = async () => {
  // Whether the folder is a repository is another check's question.
  const problem = await findRoot("/").then(() => "", messageOf);
  return problem.startsWith("git ") ? fail(problem) : (await shell()`git version`).replace("git version ", "");
};

export const make: Check = async () => {
  const [, version] = /^GNU Make (\d+\.\d+)/.exec((await shell({ seconds: 20 }).try`make --version`).stdout) ?? [];
  if (version && Number(version) >= 3.81) return `GNU Make ${version}`;
  return fail("GNU Make 3.81 or later is not on PATH; run: sudo apt install make (on macOS: xcode-select --install)");
};

export const secrets: Check = () => {
  if (!existsSync(SECRETS_FILE)) return `there is no ${SECRETS_FILE}, so they come from the environment`;
  if (statSync(SECRETS_FILE).mode & 0o077)
    return fail(`other users have access to the file; run: chmod 600 '${SECRETS_FILE}'`);
  return `only you can read ${SECRETS_FILE}`;
};

export function judgeSpace(where: string, bytes: number): Finding {
  const text = `${(bytes / GB).toFixed(1)} GB free ${where}`;
  if (bytes >= 5 * GB) return { verdict: "ok", text };
  return (bytes < GB / 2 ? fail : warn)(`${text}, and 5 GB is advised; run make agent-clean, or free some space`);
}

export const disk: Check = async ({ root, run, sandboxes }) => {
  const folder = run?.repo.gitDir ?? root ?? homedir();
  const { bavail, bsize } = statfsSync(folder);
  const host = judgeSpace(`in ${folder}`, bavail * bsize);
  if (!run || !sandboxes) return host;
  // Asked from inside, since an engine's disk may be in a virtual machine.
  await using sandbox = await bareSandbox(run);
  const [, kilobytes] = /(\d+) +\d+% /.exec(await sandbox.sh('df -Pk "$NIGHTCREW_ROOT" || true')) ?? [];
  return [host, kilobytes ? judgeSpace("in a sandbox", Number(kilobytes) * 1024) : warn("df fails in a sandbox")];
};

/** A rule of thumb: a gate run takes two cores and 2 GB, and an agent, which mostly waits, half a core and 1.5 GB. */
export function suggest(cores: number, bytes: number): { agents: number; gates: number } {
  const spare = bytes / GB - 1;
  const atLeastOne = (...limits: number[]): number => Math.max(1, Math.floor(Math.min(...limits)));
  const gates = atLeastOne(cores / 2, spare / 5);
  return { agents: atLeastOne(cores * 2, (spare - gates * 2) / 1.5), gates };
}

const ENGINE_SIZE: Record<string, string> = {
  docker: "{{.NCPU}} {{.MemTotal}}",
  podman: "{{.Host.CPUs}} {{.Host.MemTotal}}",
};

export const concurrency: Check = async ({ config, sandboxes }) => {
  const engine = sandboxes?.backend.name ?? "";
  // This machine's size says nothing of a cluster's.
  if (config?.AGENT_SANDBOX === "kubernetes") return [];
  const format = ENGINE_SIZE[engine];
  const [cores = 1, bytes = 0] = format
    ? (await engineShell()`${engine} info --format ${format}`).split(" ").map(Number)
    : [availableParallelism(), Math.min(totalmem(), process.constrainedMemory() || Infinity)];
  const { agents, gates } = suggest(cores, bytes);
  const size = `${format ? engine : "this machine"} has ${count(cores, "core")} and ${(bytes / GB).toFixed(1)} GB`;
  const text = `${size}, which suits up to AGENT_CONCURRENCY=${agents} AGENT_GATE_SLOTS=${gates}`;
  if (!config) return text;
  const both = `${text}; you have ${config.AGENT_CONCURRENCY} and ${config.AGENT_GATE_SLOTS}`;
  return config.AGENT_CONCURRENCY > agents || config.AGENT_GATE_SLOTS > gates ? warn(both) : both;
};
