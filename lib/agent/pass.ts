// One pass: an agent runs in a sandbox, and however that ends, what it did is collected.

import { extname } from "node:path";
import { type Role, stepOf } from "../config/schema.ts";
import type { Pass, Started } from "../events.ts";
import { Fatal, messageOf } from "../failure.ts";
import { type Access, ModelAccess } from "../gateway/models.ts";
import { logPath } from "../log.ts";
import type { Run } from "../run.ts";
import { SandboxLost } from "../sandboxes/connection.ts";
import { checkNotDropped } from "../sandboxes/dropped.ts";
import type { Sandbox } from "../sandboxes/sandbox.ts";
import type { Workspace } from "../sandboxes/workspace.ts";
import type { Env } from "../shell.ts";
import { say } from "../terminal.ts";
import { slugOf, type Ticket } from "../trackers/ticket.ts";
import { agentsInUse, hasSecondReview } from "./adapter.ts";
import { availableAgent } from "./available.ts";
import { capabilitiesEnv, installCapabilities } from "./capabilities.ts";
import { collect, passFolder } from "./collect.ts";
import { type Companion, companionOf } from "./companion.ts";
import { answerOf, noteLimit } from "./limits.ts";
import { buildPrompt, type Values } from "./prompt.ts";
import { readTemplates, rememberVersion } from "./templates.ts";
import { Transcript } from "./transcript.ts";
import { Watch } from "./watch.ts";

// The `exit` file tells a later process, after a crash, that the agent had finished.
const LAUNCH = '"$1"/adapter* <"$1/prompt.md"; code=$?; echo "$code" >"$1/exit"; exit "$code"';

export async function runAgent(
  run: Run,
  ticket: Ticket,
  workspace: Workspace,
  role: Role,
  values: Values,
): Promise<Pass> {
  const { sandbox, commit, base } = workspace;
  const step = stepOf(role);
  const { adapter, model, access } = await availableAgent(run, role, ticket);
  const companion = await companionOf(adapter);
  const templates = readTemplates(step);
  const started: Started = {
    type: "started",
    ticket: ticket.id,
    step,
    fingerprint: ticket.fingerprint,
    runtime: adapter.name,
    model,
    backend: sandbox.backend.name,
    sandbox: sandbox.name,
    commit,
    base,
    log: logPath(run.repo.state, `${slugOf(ticket)}-${step}`),
    prompts: rememberVersion(run.repo.state, templates),
    ...(role === "review" && hasSecondReview(run.config) && { thenSecond: true }),
  };
  const folder = passFolder(sandbox, started);
  const prompt = await buildPrompt(run, ticket, workspace, step, values, templates);
  await Promise.all([
    // Node reads a script by its extension.
    sandbox.put(`${folder}/adapter${extname(adapter.path)}`, adapter.script, 0o755),
    sandbox.put(`${folder}/prompt.md`, prompt),
    installCapabilities(run, sandbox, folder),
  ]);

  run.signal.throwIfAborted();
  run.journal.append(started);
  sandbox.precious = true;
  say(`${role.replace("_", " ")} with ${adapter.name}${model && ` (${model})`}`, ticket);
  const { problem, wasCutOff, watch } = await launch(run, sandbox, started, access, companion);

  const { trouble, capped } = watch;
  if (trouble && trouble.kind !== "key") noteLimit(run, trouble.account, trouble);
  await checkNotDropped(sandbox);
  // Ending a command leaves its children running. Only stopping the sandbox ends them all.
  if (wasCutOff) await sandbox.restart();
  const fix = trouble?.noSuchModel
    ? `check the model's name (${model || "the default"}) and the endpoint`
    : `check ${trouble?.account} and its credit`;
  const refusal =
    trouble?.kind === "key" &&
    `the provider refused ${adapter.name} with status ${trouble.status}${trouble.message && ` (${trouble.message})`}; ${fix}`;
  const isTicketsOwn = !agentsInUse(run.repo.root, run.config).some(
    (it) => it.adapter === adapter && it.model === model,
  );
  const pass = await collect(run, sandbox, started, {
    problem,
    interrupted: run.signal.aborted || capped || Boolean(trouble),
    ticketFault: refusal && trouble.noSuchModel && isTicketsOwn ? refusal : undefined,
    outage: trouble?.kind === "outage" ? answerOf(trouble) : undefined,
  });
  run.signal.throwIfAborted();
  if (refusal && pass.outcome === "interrupted") throw new Fatal(`${refusal}, then start again`);
  return pass;
}

export function adapterEnv(run: Run, pass: Pick<Started, "step" | "ticket" | "model">, folder: string): Env {
  return {
    ...run.env,
    ...capabilitiesEnv(run, folder),
    AGENT_STEP: pass.step,
    AGENT_TICKET: pass.ticket,
    AGENT_MODEL: pass.model,
    AGENT_REPORT: `${folder}/report.json`,
    AGENT_BASE: run.repo.base,
    AGENT_GATE_TIMEOUT: String(run.config.AGENT_GATE_TIMEOUT),
  };
}

async function launch(
  run: Run,
  sandbox: Sandbox,
  started: Started,
  access: Access,
  companion: Companion,
): Promise<{ problem?: string; wasCutOff?: boolean; watch: Watch }> {
  const { config } = run;
  const folder = passFolder(sandbox, started);
  using watch = new Watch(run, started, access);
  using transcript = new Transcript(started.log, companion, (reading) => watch.heard(reading));
  const models = new ModelAccess(access, watch);
  sandbox.gateway.models = models;
  try {
    const code = await sandbox.run(LAUNCH, {
      args: [folder],
      env: { ...adapterEnv(run, started, folder), ...models.env(sandbox.gatewayUrl) },
      seconds: config.AGENT_PASS_TIMEOUT,
      idleSeconds: config.AGENT_IDLE_TIMEOUT,
      signal: watch.signal,
      stdout: (lines) => transcript.stdout(lines),
      stderr: (lines) => transcript.stderr(lines),
    });
    watch.exited(code);
    return { watch, problem: code === 0 ? undefined : `exited with code ${code}` };
  } catch (error) {
    const problem = error instanceof SandboxLost ? `was cut off (${error.message})` : messageOf(error);
    return { watch, problem, wasCutOff: true };
  } finally {
    sandbox.gateway.models = undefined;
    await models.close();
  }
}
