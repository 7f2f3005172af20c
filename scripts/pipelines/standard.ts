// One ticket's path. The journal says which step is next, so a ticket can join the path at any point.
//
//   implement -> review -> land -> done
//                 ^  |      |
//                 |  v      v
//                repair   resolve

import { needsPerson, outOfRepairs } from "../../lib/caps.ts";
import type { Step } from "../../lib/config/schema.ts";
import { tipOf } from "../../lib/git/repo.ts";
import { hold } from "../../lib/hold.ts";
import type { AgentSlot } from "../../lib/launcher/crew.ts";
import { ticketProblem } from "../../lib/preflight.ts";
import { isApproved, stageOf } from "../../lib/progress.ts";
import type { Run } from "../../lib/run.ts";
import { whileQueued } from "../../lib/tickets.ts";
import { branchOf, type Ticket } from "../../lib/trackers/ticket.ts";
import { implement } from "../steps/implement.ts";
import { land } from "../steps/land.ts";
import { repair } from "../steps/repair.ts";
import { resolve } from "../steps/resolve.ts";
import { review } from "../steps/review.ts";

const AGENT_STEPS: Partial<Record<Step, typeof implement>> = { implement, review, repair, resolve };

export async function standard(run: Run, claimed: Ticket, slot: AgentSlot): Promise<void> {
  for await (const ticket of whileQueued(run, claimed)) {
    const progress = run.journal.progress(ticket);
    const reason = needsPerson(progress, run.config) ?? outOfRepairs(progress, run.config);
    if (reason) return hold(run, ticket, reason);
    if (!(await takeStep(run, ticket, slot))) return;
  }
}

/** Takes the next step on the path. Resolves to whether the pipeline can go on. */
export async function takeStep(run: Run, ticket: Ticket, slot: AgentSlot): Promise<boolean> {
  const progress = run.journal.progress(ticket);
  const next = stageOf(progress);
  const tip = await tipOf(run.repo, branchOf(ticket));
  const hasFollowUp = progress.request && progress.request.fingerprint !== ticket.fingerprint;
  if (next !== "land") return withAgent(run, ticket, slot, (tip && !hasFollowUp && AGENT_STEPS[next]) || implement);

  // From here on, whatever needs an agent goes back to the launcher, which starts this path again when one is free.
  slot.free();
  if (isApproved(progress, ticket, tip) && !hasFollowUp) await land(run, ticket);
  else run.journal.append({ type: "outdated", ticket: ticket.id });
  return false;
}

/** Runs a pass, unless the ticket's own agent cannot work or the ticket has to give up its slot. */
export async function withAgent(run: Run, ticket: Ticket, slot: AgentSlot, pass: typeof implement): Promise<boolean> {
  const problem = await ticketProblem(run, ticket);
  if (problem) await hold(run, ticket, problem);
  if (problem || !slot.keep()) return false;
  await pass(run, ticket);
  return true;
}
