// What agent-start and agent-run hand to the launcher.

import { pipelineNames } from "../lib/config/schema.ts";
import { didYouMean } from "../lib/config/spelling.ts";
import { Fatal } from "../lib/failure.ts";
import { hold } from "../lib/hold.ts";
import type { Pipeline } from "../lib/launcher/crew.ts";
import type { Plan } from "../lib/launcher/launcher.ts";
import type { Run } from "../lib/run.ts";
import { pipelineOf } from "../lib/tickets.ts";
import { gateBase } from "./steps/gates.ts";

/** scripts/pipelines/<name>.ts exports a function of that name. */
const pipeline: Pipeline = async (run, ticket, slot) => {
  const name = pipelineOf(run, ticket);
  const names = ["standard", ...pipelineNames()];
  if (!names.includes(name)) return hold(run, ticket, `there is no pipeline ${name}${didYouMean(name, names)}`);
  const chosen: Pipeline | undefined = (await import(`./pipelines/${name}.ts`))[name];
  if (!chosen) throw new Fatal(`scripts/pipelines/${name}.ts must export a function named ${name}`);
  return chosen(run, ticket, slot);
};

async function audit(run: Run): Promise<void> {
  await (await import("./audit.ts")).auditIfDue(run);
}

async function improve(run: Run): Promise<void> {
  await (await import("./improve/improve.ts")).improveAfterWork(run);
}

export function planFor({ config, dryRun }: Run, scope: Pick<Plan, "only" | "forever">): Plan {
  const audits = config.AGENT_AUDIT === "daily" && !scope.only && !dryRun;
  const improves = config.AGENT_IMPROVE !== "never" && !dryRun;
  return {
    ...scope,
    pipeline,
    gateBase,
    whenIdle: audits ? audit : undefined,
    afterWork: improves ? improve : undefined,
  };
}
