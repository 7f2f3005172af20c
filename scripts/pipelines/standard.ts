// One ticket's path. The journal says which step is next, so a ticket can join the path at any point.
//
//   implement -> review -> land -> done
//                 ^  |      |
//                 |  v      v
//                repair   resolve

import type { Step } from "../../lib/config/schema.ts";
import { tipOf } from "../../lib/git/repo.ts";
import { hold } from "../../lib/hold.ts";
import type { AgentSlot } from "../../lib/launcher/crew.ts";
import { ticketProblem } from "../../lib/preflight.ts";
import { needsPerson } from "../../lib/progress.ts";
import type { Run } from "../../lib/run.ts";
import { reread } from "../../lib/tickets.ts";
import { branchOf, type Ticket } from "../../lib/trackers/ticket.ts";
import { implement } from "../steps/implement.ts";
import { land } from "../steps/land.ts";
import { repair } from "../steps/repair.ts";
import { resolve } from "../steps/resolve.ts";
import { review } from "../steps/review.ts";

const AGENT_STEPS: Partial<Record<Step, typeof implement>> = { implement, review, repair, resolve };

export async function standard(run: Run, claimed: Ticket, slot: AgentSlot): Promise<void> {
  for (;;) {
    const ticket = await reread(run, claimed);
    if (ticket?.status !== "queued") return;

    const progress = run.journal.progress(ticket);
    if (progress.pull?.state === "taken") return;
    const reason = needsPerson(progress, run.config);
    if (reason) return hold(run, ticket, reason);

    const tip = await tipOf(run.repo, branchOf(ticket));
    if (progress.next === "land") {
      // From here on, whatever needs an agent goes back to the launcher, which starts this path again when one is free.
      slot.free();
      // An approval is for one commit and one wording of the ticket.
      if (tip === progress.approved && ticket.fingerprint === progress.fingerprint) await land(run, ticket);
      else run.journal.append({ type: "outdated", ticket: ticket.id });
      return;
    }

    const problem = await ticketProblem(run, ticket);
    if (problem) return hold(run, ticket, problem);
    if (!slot.keep()) return;
    await (tip ? (AGENT_STEPS[progress.next] ?? implement) : implement)(run, ticket);
  }
}
