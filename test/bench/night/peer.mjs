// The peer's side of a night, through its public API. It is copied to where the peer is installed.
// For each ticket: create a sandbox, implement, review, gate, close, merge. With slow gates, each merge is gated too, in turn.

import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { createSandbox } from "@ai-hero/sandcastle";
import { docker } from "@ai-hero/sandcastle/sandboxes/docker";
import pLimit from "p-limit";
import PQueue from "p-queue";

const { workload, gate, image } = JSON.parse(process.argv[2]);
const git = (...args) => promisify(execFile)("git", args);
const [agents, landing] = [pLimit(workload.concurrency), pLimit(1)];
const gates = new PQueue({ concurrency: 2 });
let gateRuns = 0;

function pass(sandbox, step, id) {
  const command = `AGENT_STEP=${step} AGENT_TICKET=${id} AGENT_REPORT=/tmp/report.json sh agent.sh`;
  const agent = {
    name: "scripted",
    env: {},
    captureSessions: false,
    buildPrintCommand: ({ prompt }) => ({ command, stdin: prompt }),
    parseStreamLine: () => [],
  };
  return sandbox.run({ agent, name: step, prompt: `${step} ticket ${id}`, maxIterations: 1 });
}

async function isGreen(sandbox) {
  gateRuns++;
  return (await sandbox.exec(gate)).exitCode === 0;
}

async function write(id, branch) {
  const copyToWorktree = workload.installed ? ["node_modules"] : [];
  const sandbox = await createSandbox({ branch, sandbox: docker({ imageName: image }), copyToWorktree });
  await pass(sandbox, "implement", id);
  await pass(sandbox, "review", id);
  return sandbox;
}

async function quickly({ id }, branch) {
  await agents(async () => {
    const sandbox = await write(id, branch);
    if (!(await isGreen(sandbox))) throw new Error(`${id} is red`);
    await sandbox.close();
  });
  await landing(() => git("merge", "--no-ff", "--no-edit", branch));
}

// A ticket that waits for a gate holds no agent's slot, and its sandbox serves for the merge's gate too.
async function withSlowGates({ id }, branch) {
  const sandbox = await agents(() => write(id, branch));
  while (!(await gates.add(() => isGreen(sandbox))))
    await agents(() => pass(sandbox, "repair", id).then(() => pass(sandbox, "review", id)));
  await landing(async () => {
    await git("-C", sandbox.worktreePath, "merge", "--no-edit", "main");
    // All landing waits for this one, so it goes before the branches' gates.
    if (!(await gates.add(() => isGreen(sandbox), { priority: 1 }))) throw new Error(`${id} is red once merged`);
    await git("merge", "--ff-only", branch);
  });
  await sandbox.close();
}

await Promise.all(workload.jobs.map((job) => (workload.gateSeconds ? withSlowGates : quickly)(job, `work/${job.id}`)));
console.log(`gate runs: ${gateRuns}`);
