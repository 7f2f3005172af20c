// Checks that start a sandbox, and look around inside it.

import { adaptersInUse } from "../agent/adapter.ts";
import { Gateway } from "../gateway/gateway.ts";
import { baseCommit } from "../git/repo.ts";
import { checkInstalled } from "../preflight.ts";
import type { Run } from "../run.ts";
import { missingIn } from "../sandboxes/choose.ts";
import { Sandbox } from "../sandboxes/sandbox.ts";
import { openWorkspace } from "../sandboxes/workspace.ts";
import { type Check, each, fail, need, warn } from "./check.ts";
import { programsIn } from "./programs.ts";

/** One with no checkout and no setup, which starts at once whatever the project's size. */
export async function bareSandbox(run: Run): Promise<Sandbox> {
  return Sandbox.start((await run.sandboxes()).backend, new Gateway(run.config));
}

export const cluster: Check = async ({ run }) =>
  run?.config.AGENT_SANDBOX === "kubernetes" ? (await import("../kubernetes/doctor.ts")).checkAccess(run) : [];

export const sandbox: Check = async (known) => {
  const run = need(known, "run");
  known.sandboxes = await run.sandboxes();
  const { name } = known.sandboxes.backend;
  const more = name === "kubernetes" ? (await import("../kubernetes/doctor.ts")).guarantees(run) : [];
  if (name !== "none") return [{ verdict: "ok", text: `${name} started one, and ran a command in it` }, ...more];
  return warn("none, so agents can read and change all that you can; remove AGENT_SANDBOX=none to isolate them");
};

export const runtimes: Check = (known) => {
  need(known, "sandboxes");
  const run = need(known, "run");
  const withCommand = adaptersInUse(run.repo.root, run.config).filter(({ command }) => command);
  return each(withCommand, async (adapter) => {
    await checkInstalled(run, adapter);
    return `${adapter.command} is in the sandbox`;
  });
};

export const stack: Check = async (known) => {
  const run = need(known, "run");
  if (run.config.AGENT_COMPOSE.length === 0) return [];
  need(known, "sandboxes");
  const base = await baseCommit(run.repo);
  await using workspace = await openWorkspace(run, { branch: "nightcrew-doctor", commit: base, base, gating: [] });
  const { setupRed: red, services = [] } = workspace;
  return red ? fail(`${red.gate} failed: ${red.reason}; see ${red.log}`) : `${services.join(", ")} started`;
};

const HOW_TO_ADD: Record<string, string> = {
  none: "install it, and have it on PATH",
  bwrap: "install it, and add its name to AGENT_TOOLS",
};

export const programs: Check = async (known) => {
  const { backend } = need(known, "sandboxes");
  const run = need(known, "run");
  const { AGENT_SETUP, AGENT_REGENERATE, AGENT_IMAGE, gates } = run.config;
  const commands = [
    { key: "AGENT_SETUP", command: AGENT_SETUP },
    ...gates.map(({ name, command }) => ({ key: `GATE_${name.toUpperCase()}`, command })),
    { key: "AGENT_REGENERATE", command: AGENT_REGENERATE },
  ];
  const calls = commands.flatMap(({ key, command }) => programsIn(command).map((program) => ({ key, program })));
  // A stack brings its own.
  const isBrought = (name: string): boolean => name === "in-service" && run.config.AGENT_COMPOSE.length > 0;
  const all = [...new Set(calls.map(({ program }) => program))].filter((name) => !isBrought(name));
  const missing = await lacking(run, all);
  if (missing.length === 0) return all.length > 0 ? `the sandbox has ${all.join(", ")}` : [];
  const fix =
    HOW_TO_ADD[backend.name] ??
    (AGENT_IMAGE ? `add it to ${AGENT_IMAGE}` : "add it to the image with AGENT_TOOLCHAINS or AGENT_DOCKERFILE");
  const caller = (name: string): string | undefined => calls.find(({ program }) => program === name)?.key;
  return missing.map((name) => fail(`${caller(name)} calls ${name}, which the ${backend.name} sandbox lacks; ${fix}`));
};

/** Setup may install a program, so it is run before one is called missing, and only then. */
async function lacking(run: Run, names: string[]): Promise<string[]> {
  await using bare = await bareSandbox(run);
  const missing = await missingIn(bare, names, run.env);
  if (missing.length === 0 || !run.config.AGENT_SETUP) return missing;
  const base = await baseCommit(run.repo);
  await using workspace = await openWorkspace(run, { branch: run.repo.base, commit: base, base });
  return await missingIn(workspace.sandbox, missing, run.env);
}
