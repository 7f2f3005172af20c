// One pass: an agent runs in a sandbox, and however that ends, what it did is collected.

import type { Step } from "../config/schema.ts";
import type { Pass, Started } from "../events.ts";
import { Fatal, messageOf, Outage } from "../failure.ts";
import { ModelAccess } from "../gateway/models.ts";
import { Log, logPath } from "../log.ts";
import type { Run } from "../run.ts";
import type { Workspace } from "../sandboxes/workspace.ts";
import { say } from "../terminal.ts";
import { slugOf, type Ticket } from "../trackers/ticket.ts";
import { chooseAgent } from "./adapter.ts";
import { collect, type Ending, passFolder } from "./collect.ts";
import { routesFor } from "./credentials.ts";
import { buildPrompt, type Values } from "./prompt.ts";

// The `exit` file tells a later process, after a crash, that the agent had finished.
const LAUNCH = 'chmod +x "$1/adapter"; "$1/adapter" <"$1/prompt.md"; code=$?; echo "$code" >"$1/exit"; exit "$code"';

export async function runAgent(
  run: Run,
  ticket: Ticket,
  workspace: Workspace,
  step: Step,
  values: Values,
): Promise<Pass> {
  const { repo, config, journal } = run;
  const { sandbox, commit, base } = workspace;
  const { adapter, model } = chooseAgent(repo.root, config, step, ticket);
  const models = new ModelAccess(await routesFor(adapter));
  const prompt = await buildPrompt(run, ticket, workspace, step, values);
  using log = new Log(logPath(repo.state, `${slugOf(ticket)}-${step}`));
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
    log: log.path,
  };
  const folder = passFolder(sandbox, started);
  await Promise.all([sandbox.put(`${folder}/adapter`, adapter.script), sandbox.put(`${folder}/prompt.md`, prompt)]);

  run.signal.throwIfAborted();
  journal.append(started);
  sandbox.precious = true;
  say(`${step} with ${adapter.name}${model && ` (${model})`}`, ticket);

  let ending: Ending;
  sandbox.gateway.models = models;
  try {
    const code = await sandbox.run(LAUNCH, {
      args: [folder],
      env: {
        ...run.env,
        ...models.env(sandbox.gatewayUrl),
        AGENT_STEP: step,
        AGENT_TICKET: ticket.id,
        AGENT_MODEL: model,
        AGENT_REPORT: `${folder}/report.json`,
        AGENT_BASE: repo.base,
        AGENT_GATE_TIMEOUT: String(config.AGENT_GATE_TIMEOUT),
      },
      seconds: config.AGENT_PASS_TIMEOUT,
      idleSeconds: config.AGENT_IDLE_TIMEOUT,
      signal: run.signal,
      stdout: (lines) => log.write(lines),
    });
    ending = { interrupted: Boolean(models.trouble), problem: code === 0 ? undefined : `exited with code ${code}` };
  } catch (error) {
    ending = { interrupted: run.signal.aborted || Boolean(models.trouble), problem: messageOf(error) };
    // Ending the command would leave its children running. Only stopping the sandbox ends them all.
    sandbox.gateway.models = undefined;
    await sandbox.restart();
  }
  sandbox.gateway.models = undefined;

  const pass = await collect(run, sandbox, started, ending);
  run.signal.throwIfAborted();
  if (pass.outcome === "interrupted" && models.trouble) {
    const { route, status } = models.trouble;
    if (status <= 403)
      throw new Fatal(
        `${route.upstream.host} refused ${route.billed} with status ${status}; check the key and its credit`,
      );
    throw new Outage(`${route.upstream.host} answered with status ${status}`);
  }
  return pass;
}
