// Summary: Check all that a run needs, and print the fix for whatever is wrong
// Usage: make agent-doctor [PREFLIGHT=1]
// It starts a sandbox, and builds the image if need be. PREFLIGHT=1 also pays for one short reply from each model.

import { plainCommand, repoFolder, stopOnSignals } from "../../lib/command.ts";
import { attempt, type Check, type Known } from "../../lib/doctor/check.ts";
import { engine } from "../../lib/doctor/engine.ts";
import { concurrency, disk, git, make, node, secrets } from "../../lib/doctor/machine.ts";
import { models } from "../../lib/doctor/models.ts";
import * as project from "../../lib/doctor/project.ts";
import { cluster, programs, runtimes, sandbox, stack } from "../../lib/doctor/sandbox.ts";
import { workflow } from "../../lib/doctor/workflow.ts";
import { count, oneLine, print } from "../../lib/terminal.ts";

/** They run in this order. To add one, write a function as lib/doctor/check.ts describes, and name it here. */
const CHECKS: Record<string, Check> = {
  node,
  git,
  make,
  repository: project.repository,
  settings: project.settings,
  gates: project.gates,
  base: project.base,
  commits: project.commits,
  "agent files": project.agentFiles,
  tracker: project.tracker,
  "pull requests": project.pullRequests,
  workflow,
  secrets,
  credentials: project.credentials,
  engine,
  cluster,
  sandbox,
  runtimes,
  programs,
  stack,
  disk,
  concurrency,
};

/** Returns how many requirements are not met. */
export async function doctor(folder: string, preflight: boolean = false): Promise<number> {
  const known: Known = { folder };
  let failures = 0;
  for (const [name, check] of Object.entries(preflight ? { ...CHECKS, models } : CHECKS)) {
    const hadRun = Boolean(known.run);
    const findings = await attempt(() => check(known));
    if (known.run && !hadRun) stopOnSignals(known.run);
    known.run?.signal.throwIfAborted();
    for (const { verdict, text } of findings) print(`${verdict.padEnd(4)}  ${name.padEnd(13)}  ${oneLine(text, 2000)}`);
    failures += findings.filter(({ verdict }) => verdict === "FAIL").length;
  }
  return failures;
}

plainCommand(import.meta, async (args) => {
  const failures = await doctor(repoFolder(args), Boolean(args.PREFLIGHT));
  const untried = args.PREFLIGHT ? "" : " No model was called; PREFLIGHT=1 tries each.";
  print(failures > 0 ? `\n${count(failures, "problem")} to fix. Then run this again.` : `\nReady.${untried}`);
  return failures > 0 ? 1 : 0;
});
