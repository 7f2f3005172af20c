// An errand: a pass that reads the base, belongs to no ticket, and leaves only its report.

import { ticketCap } from "../caps.ts";
import type { Errand } from "../config/schema.ts";
import type { Pass } from "../events.ts";
import { Failure, messageOf } from "../failure.ts";
import { baseCommit } from "../git/repo.ts";
import { recoverPass } from "../recover.ts";
import { perRun, type Run } from "../run.ts";
import { openWorkspace } from "../sandboxes/workspace.ts";
import { say } from "../terminal.ts";
import { lockName } from "../tickets.ts";
import { errandId, isErrandId, type Ticket } from "../trackers/ticket.ts";
import { availableAgent } from "./available.ts";
import { runAgent } from "./pass.ts";
import type { Values } from "./prompt.ts";

export interface Brief {
  /** For prompts/<errand>.md, and for prompts/shared/<errand>.md, which asks for the report. */
  values?: Values;
  /** Tells apart errands of one kind that run at once. */
  part?: string;
  /** In place of those in the settings. No fallback stands in for it. */
  agent?: Pick<Ticket, "runtime" | "model">;
  /** In place of a checkout of the base that has had the project's setup. */
  open?: typeof openWorkspace;
}

const BLANK = { text: "", file: "", priority: 1, blockers: [], fingerprint: "", revision: "" };

/**
 * It is metered and capped like a ticket of its own. It throws `Paused` if a limit or the day's cap keeps it from
 * starting. Unless its outcome is `done`, its summary says why.
 */
export async function runErrand(usual: Run, errand: Errand, brief: Brief = {}): Promise<Pass> {
  const { values = {}, part, agent, open = openWorkspace } = brief;
  const run = agent ? withAgent(usual, errand, agent) : usual;
  const id = errandId(part ? `${errand}_${part.replace(/\W/g, "_")}` : errand);
  const ticket: Ticket = { ...BLANK, id, title: errand, status: "queued" };
  await clearCrashed(run);
  using lock = run.locks.take(lockName(ticket));
  if (!lock) throw new Failure(`the ${errand} is already under way; wait for it to end`);
  await recoverPass(run, id);
  run.signal.throwIfAborted();
  await availableAgent(run, errand, ticket);

  const attempt = async (): Promise<Pass> => {
    const base = await baseCommit(run.repo);
    await using workspace = await open(run, { branch: run.repo.base, commit: base, base });
    return await runAgent(run, ticket, workspace, errand, values);
  };
  const spentBefore = spentOn(run, id);
  const pass = await attempt();
  if (pass.outcome !== "interrupted") return pass;

  const capped = ticketCap({ ...run.journal.progress(ticket), usd: spentOn(run, id) - spentBefore }, run.config);
  const why = capped ?? (await availableAgent(run, errand, ticket).then(() => undefined, messageOf));
  // With nothing in the way, the fallback can take over from an agent that met its limit.
  const last = why ? pass : await attempt();
  return last.outcome === "interrupted" ? { ...last, summary: why ?? "its provider failed or reached a limit" } : last;
}

function withAgent(run: Run, errand: Errand, { runtime, model }: NonNullable<Brief["agent"]>): Run {
  const perStep = Object.fromEntries(Object.entries(run.config.perStep).filter(([key]) => !key.endsWith("_FALLBACK")));
  if (runtime) perStep[`AGENT_RUNTIME_${errand.toUpperCase()}`] = runtime;
  if (model !== undefined) perStep[`AGENT_MODEL_${errand.toUpperCase()}`] = model;
  return { ...run, config: { ...run.config, perStep } };
}

/** A crashed errand keeps its sandbox, and neither a launcher nor the same errand may ever come to clear it. */
const clearCrashed = perRun(async (run): Promise<void> => {
  for (const [id, { open }] of [...run.journal.read().tickets]) {
    using lock = open && isErrandId(id) ? run.locks.take(lockName({ id })) : undefined;
    if (lock) await recoverPass(run, id).catch((error) => say(messageOf(error), { id }));
  }
});

function spentOn({ journal }: Run, id: string): number {
  return [...journal.read().ledger.lines.values()].reduce((sum, { ticket, usd }) => sum + (ticket === id ? usd : 0), 0);
}
