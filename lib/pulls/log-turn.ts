// One open pull request at a time carries entries for the progress log, so no two conflict on it. The others do not
// wait for a turn: one that merges without its entry leaves it to the next.

import type { Landed } from "../git/landed.ts";
import type { Merged, Outcome } from "../landing/lander.ts";
import { mergeJob } from "../landing/stack.ts";
import { entryFor, logFile, owedEntries } from "../record/entries.ts";
import { headingOf } from "../record/markdown.ts";
import type { Run } from "../run.ts";
import type { Ticket } from "../trackers/ticket.ts";
import type { PullJob } from "./publish.ts";

/** The job's merge into the base, with entries if it is its turn. */
export async function mergeInTurn(job: PullJob, base: string, landedIn: Landed): Promise<Merged | Outcome> {
  const { run, ticket, tip } = job;
  const merge = (entries: string[]): Promise<Merged | Outcome> => {
    job.entries = entries.map(headingOf);
    return mergeJob(job, base, { base, inTheWay: () => [], entries });
  };
  const hasTurn = Boolean(run.journal.progress(ticket).pull?.entries?.length);
  if (logFile(run) && !hasTurn) job.turn ??= run.locks.take("progress-log");
  const entries = hasTurn || job.turn ? await entriesToCarry(run, ticket, tip, base, landedIn) : [];
  if (entries.length === 0) endTurn(job);
  const merged = await merge(entries);
  if (!job.turn || merged.kind !== "merged" || merged.holds.length === 0) return merged;
  // It may wait days for a person, and the log must not.
  endTurn(job);
  return merge([]);
}

export function endTurn(job: PullJob): void {
  job.turn?.[Symbol.dispose]();
  job.turn = undefined;
}

/** The entries that a ticket's pull request should carry. There are none while another has the turn. */
async function entriesToCarry(
  run: Run,
  ticket: Ticket,
  tip: string,
  base: string,
  landedIn: Landed,
): Promise<string[]> {
  if (!logFile(run)) return [];
  const others = [...run.journal.read().tickets].flatMap(([id, { pull, fingerprint = "" }]) =>
    pull && id !== ticket.id ? { id, ...pull, commit: landedIn({ id, fingerprint }) } : [],
  );
  // One that is in a person's hands may never come back.
  const open = others.filter(({ commit, state }) => !commit && state !== "taken");
  if (open.some(({ entries }) => entries?.length)) return [];

  const owed = owedEntries(run);
  // Merged a moment ago, and not yet closed.
  for (const { commit, head, ...other } of others)
    if (commit) owed.push(await entryFor(run, other, `${commit}^`, head));
  // Each new entry is a push, which starts CI again. So later ones are left to another pull request, if there is one.
  const carried = run.journal.progress(ticket).pull?.entries ?? [];
  const isSettled = carried.length > 0 && open.length > 0;
  const own = await entryFor(run, ticket, base, tip);
  return [...owed.filter((entry) => !isSettled || carried.includes(headingOf(entry))), own];
}

/** Whether a pull request that the kit will never merge has to be published again, for its entries. */
export async function lacksEntries(run: Run, ticket: Ticket, base: string, landedIn: Landed): Promise<boolean> {
  const { pull } = run.journal.progress(ticket);
  const isAnotherDue = [...run.journal.read().tickets.values()].some((other) => other.pull?.state === "due");
  if (!pull || isAnotherDue) return false;
  const wanted = await entriesToCarry(run, ticket, pull.head, base, landedIn);
  return wanted.some((entry) => !pull.entries?.includes(headingOf(entry)));
}
