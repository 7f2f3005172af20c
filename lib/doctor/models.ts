// Gets one short reply from each runtime and model in use: a real pass, through the adapter and the gateway.

import { type Agent, asReviewer, chooseAgent, rolesInUse } from "../agent/adapter.ts";
import { runErrand } from "../agent/errand.ts";
import type { Config } from "../config/config.ts";
import type { Event, Pass } from "../events.ts";
import { checkInstalled } from "../preflight.ts";
import type { Run } from "../run.ts";
import type { Checkout, Workspace } from "../sandboxes/workspace.ts";
import { type Answer, type Check, each, fail, need } from "./check.ts";
import { bareSandbox } from "./sandbox.ts";

const MAX_SECONDS = 180;

export interface Trial extends Agent {
  roles: string[];
  /** The adapter picks the model, and looks at the step, as Claude's does to review with a stronger one. */
  reviews: boolean;
}

export function trials(root: string, config: Config): Trial[] {
  const found = new Map<string, Trial>();
  const add = (role: string, agent: Agent, isReview: boolean): void => {
    const reviews = isReview && !agent.model && /AGENT_STEP.*review/s.test(agent.adapter.script);
    const key = [agent.adapter.path, agent.model, reviews].join("\n");
    found.set(key, { ...agent, reviews, roles: [...new Set([...(found.get(key)?.roles ?? []), role])] });
  };
  for (const role of rolesInUse(config)) {
    const agent = chooseAgent(root, config, role);
    add(role.replace("_", " "), agent, role.endsWith("review"));
    // The fallback takes over reviews too.
    if (role === "fallback") add(role, agent, true);
  }
  return [...found.values()];
}

export const models: Check = (known) => {
  need(known, "sandboxes");
  const run = need(known, "run");
  return each(trials(run.repo.root, run.config), async (trial) => {
    const name = `${trial.adapter.name}${trial.model && ` with ${trial.model}`} (${trial.roles.join(", ")})`;
    return tryOut(run, trial, name).catch((error) => fail(`${name}: ${error.message}`));
  });
};

async function tryOut(run: Run, trial: Trial, name: string): Promise<Answer> {
  run.signal.throwIfAborted();
  await checkInstalled(run, trial.adapter);
  const events: Event[] = [];
  const listeners = run.journal.listeners;
  const place = listeners.push((event) => events.push(event)) - 1;
  const pass = await shortPass(run, trial).finally(() => listeners.splice(place, 1));

  const served = [...new Set(events.flatMap((event) => (event.type === "spend" ? event.model : [])))];
  if (pass.outcome === "done") return `${name} replied${served.length > 0 ? ` as ${served.join(", ")}` : ""}`;
  const why = pass.summary || "it was stopped before it replied";
  return fail(`${name}: ${why}; see ${events.find((event) => event.type === "started")?.log}`);
}

function shortPass(run: Run, { adapter, model, reviews }: Trial): Promise<Pass> {
  const config = { ...run.config, AGENT_PASS_TIMEOUT: Math.min(run.config.AGENT_PASS_TIMEOUT, MAX_SECONDS) };
  const agent = { runtime: reviews ? asReviewer(adapter) : adapter.path, model };
  return runErrand({ ...run, config }, "preflight", { agent, open: emptyWorkspace });
}

/** A reply needs neither a checkout nor the project's setup, which can take minutes. */
async function emptyWorkspace(run: Run, at: Checkout): Promise<Workspace> {
  const sandbox = await bareSandbox(run);
  const close = () => sandbox[Symbol.asyncDispose]();
  await sandbox.sh("git init -q").catch((error) => close().then(() => Promise.reject(error)));
  return { ...at, sandbox, ranSetup: false, ports: [], [Symbol.asyncDispose]: close };
}
