// When a ticket has had all the tries that it gets, and needs a person.

import type { Settings } from "./config/schema.ts";
import type { Progress } from "./progress.ts";
import { dollars } from "./spend/ledger.ts";

const MAX_ERRORS = 5;
/** Longer than any night's outage. Both must be reached, since the clock goes on while a laptop sleeps. */
const MAX_OUTAGES = { count: 150, hours: 24 };

/** What stops a ticket in any pipeline. How many repairs it gets is the pipeline's to say. */
export function needsPerson(progress: Progress, config: Settings): string | undefined {
  const { stuck, next, rounds, conflicts, errors, outages, trail } = progress;
  const limit = config.AGENT_REPAIRS;
  const last = trail.rounds.at(-1);
  if (stuck) return stuck;
  if (errors.length >= MAX_ERRORS) return `${errors.length} tries in a row ended in an error: ${errors.at(-1)}`;
  if (outages && outages.count >= MAX_OUTAGES.count && outages.last - outages.first >= MAX_OUTAGES.hours * 3_600_000)
    return `its provider has failed ${outages.count} of its passes in a row, for over ${MAX_OUTAGES.hours} hours (${outages.answer})`;
  if (next === "resolve" && rounds.resolve >= limit)
    return `out of resolve rounds after ${limit}; it conflicts with the base in ${conflicts.join(", ")}`;
  if (last?.outcome === "invalid" && last.step !== "resolve" && rounds.invalid >= Math.max(limit, 1))
    return `${rounds.invalid} ${last.step === "review" ? "reviews" : `passes, the last to ${last.step},`} gave no valid verdict`;
  if (next !== "land") return ticketCap(progress, config);
}

export function outOfRepairs(progress: Progress, { AGENT_REPAIRS: limit }: Settings): string | undefined {
  if (progress.next === "repair" && progress.rounds.repair >= limit)
    return `out of repair rounds after ${limit}; ${stillWrong(progress)}`;
}

export function stillWrong({ red, issues }: Progress): string {
  return red ? `${red.gate} is still red (${red.reason})` : `still unmet: ${issues.join("; ")}`;
}

export function ticketCap({ usd }: Progress, config: Settings): string | undefined {
  if (usd >= config.AGENT_MAX_TICKET_USD) return `its spend of ${dollars(usd)} has reached AGENT_MAX_TICKET_USD`;
}
