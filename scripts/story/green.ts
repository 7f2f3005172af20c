// The kit's own gate run on a story's work, merged with the base. An agent's word that the gates pass counts for nothing.

import { Waiting } from "../../lib/failure.ts";
import { baseCommit } from "../../lib/git/repo.ts";
import { matcher } from "../../lib/globs.ts";
import { noteConflict, noteRed } from "../../lib/hold.ts";
import type { Run } from "../../lib/run.ts";
import { workOf } from "../../lib/tickets.ts";
import type { Ticket } from "../../lib/trackers/ticket.ts";
import { gateBase, gates, trialMerge } from "../steps/gates.ts";

/** If it is not, the ticket is sent to repair or to resolve. */
export async function isGreen(run: Run, ticket: Ticket): Promise<boolean> {
  const { repo, config } = run;
  const { commit: merged, conflicts, docs } = await trialMerge(run, ticket);
  if (!conflicts.every(matcher(config.AGENT_GENERATED))) {
    noteConflict(run, ticket, conflicts);
    return false;
  }
  // The lander settles a conflict in generated files, and gates the result.
  const commit = conflicts.length > 0 ? (await workOf(run, ticket)).tip : merged;
  const red = docs ?? (await gates(run, commit, false, [ticket.id]));
  if (!red) return true;
  if (!docs && !run.mendsBase && (await gateBase(run, await baseCommit(repo)))) throw new Waiting("the base is red");
  noteRed(run, ticket, commit, red);
  return false;
}
