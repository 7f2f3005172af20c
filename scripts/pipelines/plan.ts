// What agent-start and agent-run hand to the launcher.

import type { Plan } from "../../lib/launcher/launcher.ts";
import type { Run } from "../../lib/run.ts";
import { gateBase } from "../steps/gates.ts";
import { standard } from "./standard.ts";

async function audit(run: Run): Promise<void> {
  await (await import("../audit.ts")).auditIfDue(run);
}

export function planFor({ config, dryRun }: Run, scope: Pick<Plan, "only" | "forever">): Plan {
  const audits = config.AGENT_AUDIT === "daily" && !scope.only && !dryRun;
  return { ...scope, pipeline: standard, gateBase, whenIdle: audits ? audit : undefined };
}
