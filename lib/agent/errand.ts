// An errand: a pass that reads the base, belongs to no ticket, and leaves only its report.

import type { Errand } from "../config/schema.ts";
import type { Pass } from "../events.ts";
import { Failure } from "../failure.ts";
import { baseCommit } from "../git/repo.ts";
import { recoverPass } from "../recover.ts";
import type { Run } from "../run.ts";
import { openWorkspace } from "../sandboxes/workspace.ts";
import { lockName } from "../tickets.ts";
import { errandId, type Ticket } from "../trackers/ticket.ts";
import { runAgent } from "./pass.ts";
import type { Values } from "./prompt.ts";

export interface Brief {
  /** For prompts/<errand>.md, and for prompts/shared/<errand>.md, which asks for the report. */
  values?: Values;
  /** Tells apart errands of one kind that run at once. It is one word. */
  part?: string;
  /** In place of those in the settings. */
  agent?: Pick<Ticket, "runtime" | "model">;
}

/** It is metered and capped like a ticket of its own. */
export async function runErrand(run: Run, errand: Errand, { values = {}, part, agent }: Brief = {}): Promise<Pass> {
  const id = errandId(part ? `${errand}_${part}` : errand);
  using lock = run.locks.take(lockName({ id }));
  if (!lock) throw new Failure(`the ${errand} is already under way`);
  await recoverPass(run, id);
  const base = await baseCommit(run.repo);
  await using workspace = await openWorkspace(run, { branch: run.repo.base, commit: base, base });
  const blank = { text: "", file: "", priority: 1, blockers: [], fingerprint: "", revision: "" };
  return await runAgent(run, { ...blank, id, title: errand, status: "queued", ...agent }, workspace, errand, values);
}
