// The passes that a story adds. Each has prompts/<step>.md, and is handed the notes of those before it.

import { runAgent } from "../../lib/agent/pass.ts";
import { listed, quoted, type Values } from "../../lib/agent/prompt.ts";
import type { Extra } from "../../lib/config/schema.ts";
import type { Pass } from "../../lib/events.ts";
import { baseCommit } from "../../lib/git/repo.ts";
import type { Run } from "../../lib/run.ts";
import { openWorkspace } from "../../lib/sandboxes/workspace.ts";
import type { Ticket } from "../../lib/trackers/ticket.ts";
import { judge } from "../steps/review.ts";
import { spawn } from "../steps/spawn.ts";

export const STORY_STEPS: Record<Extra, (run: Run, ticket: Ticket) => Promise<Pass>> = {
  refine: (run, ticket) => study(run, ticket, "refine"),
  design: (run, ticket) => study(run, ticket, "design"),
  plan: (run, ticket) => study(run, ticket, "plan"),
  tests,
  accept: (run, ticket) => judge(run, ticket, "accept", sentBack(run, ticket, "accept")),
  summarize: (run, ticket) =>
    judge(run, ticket, "summarize", {
      ...sentBack(run, ticket, "summarize"),
      summary: quoted(run.journal.progress(ticket).summary),
    }),
};

/** Reads the base. Only its report is kept. */
async function study(run: Run, ticket: Ticket, step: Extra): Promise<Pass> {
  const base = await (run.repo.fetchBase?.() ?? baseCommit(run.repo));
  await using workspace = await openWorkspace(run, { branch: run.repo.base, commit: base, base });
  return await runAgent(run, ticket, workspace, step, sentBack(run, ticket, step));
}

async function tests(run: Run, ticket: Ticket): Promise<Pass> {
  await using workspace = await spawn(run, ticket);
  return await runAgent(run, ticket, workspace, "tests", sentBack(run, ticket, "tests"));
}

/** Why the kit did not take this step's last try. An unmet criterion is no fault of its judge's. */
function sentBack(run: Run, ticket: Ticket, step: Extra): Values {
  const last = run.journal.progress(ticket).trail.latest[step];
  const isItsOwn = last?.outcome === "invalid" || (last?.outcome === "changes" && step === "tests");
  return { sentBack: isItsOwn ? listed(last.issues) : "" };
}
