// The tracker's tickets, joined with what git and the journal know of them.

import { Failure, Fatal, messageOf, Waiting } from "./failure.ts";
import { type Landed, landedOn } from "./git/landed.ts";
import { type Work, workOn } from "./git/merge.ts";
import { baseCommit, fileAt, tipOf } from "./git/repo.ts";
import { FRESH } from "./progress.ts";
import { type Entry, planQueue } from "./queue.ts";
import type { Run } from "./run.ts";
import { branchOf, isSameTicket, type Listing, named, type Problem, slugOf, type Ticket } from "./trackers/ticket.ts";

export interface Queue {
  base: string;
  entries: Entry[];
  problems: Problem[];
  /** What the tracker said. */
  listing: Listing;
}

export function lockName(ticket: { id: string }): string {
  return `ticket-${slugOf(ticket)}`;
}

/** Each process that works a task by itself holds a lock with a name that starts like this. */
export const WORKER = "task-worker-";

export function workerLock(): string {
  return `${WORKER}${process.pid}`;
}

/** What has landed: by its trailer on the base, or in a pull request that a person merged. */
export async function landings({ repo, journal }: Run, base: string): Promise<Landed> {
  const byTrailer = await landedOn(repo, base);
  const { lastLanding } = journal.read();
  return (ticket) => {
    const landing = lastLanding.get(ticket.id);
    return (
      byTrailer(ticket) ??
      (landing?.pull && isSameTicket(landing.fingerprint, ticket.fingerprint) ? landing.commit : undefined)
    );
  };
}

export async function readQueue(run: Run): Promise<Queue> {
  const { repo, tracker, journal, locks } = run;
  // In this order, a landing in the meantime shows as done in the later reads, and never as undone.
  const recorded = new Map(journal.read().lastLanding);
  const listing = await tracker.list();
  const base = await baseCommit(repo);
  const landedIn = await landings(run, base);
  const { tickets } = journal.read();
  const taken = new Set(locks.held().map(([name]) => name));
  const entries = planQueue(listing, (ticket) => {
    const landing = recorded.get(ticket.id);
    return {
      progress: tickets.get(ticket.id) ?? FRESH,
      landed: landedIn(ticket),
      unlanded: landing && isSameTicket(landing.fingerprint, ticket.fingerprint) ? landing.commit : undefined,
      taken: taken.size > 0 && taken.has(lockName(ticket)),
    };
  });
  return { base, entries, problems: listing.problems, listing };
}

/** The ticket that `N=` names. */
export async function pick({ tracker }: Run, typed: string): Promise<Ticket> {
  const ticket = await tracker.read(typed);
  if (ticket) return ticket;
  throw new Failure(`there is no ticket ${typed}; make agent-queue lists them`);
}

/** The ticket as it is now, or nothing once it is gone. While it cannot be read, its work waits. */
export async function current(
  { tracker }: Run,
  ticket: Pick<Ticket, "id" | "fingerprint">,
): Promise<Ticket | undefined> {
  const now = await tracker.read(ticket.id).catch((error) => {
    throw error instanceof Fatal ? error : new Waiting(`its ticket cannot be read: ${messageOf(error)}`);
  });
  return now?.id === ticket.id && isSameTicket(now.fingerprint, ticket.fingerprint) ? now : undefined;
}

/** The same, except that a ticket is not gone when the user has only switched to a branch that lacks its file. */
export async function reread(run: Run, ticket: Ticket): Promise<Ticket | undefined> {
  const { repo, tracker } = run;
  const now = await current(run, ticket);
  if (now || !tracker.files || (await tracker.read(ticket.id))) return now;
  const [onBase, here] = await Promise.all([
    fileAt(repo, repo.baseRef, ticket.file),
    fileAt(repo, "HEAD", ticket.file),
  ]);
  return onBase !== undefined && here === undefined ? ticket : undefined;
}

/** The work on a ticket's branch, and the base as it is now. It is an error if there is no work yet. */
export async function workOf(run: Run, ticket: Ticket): Promise<Work & { base: string }> {
  const { repo, journal } = run;
  const [base, tip] = await Promise.all([baseCommit(repo), tipOf(repo, branchOf(ticket))]);
  const work = tip && (await workOn(repo, tip, base, journal.progress(ticket).fork));
  if (work && work.tip !== work.fork) return { ...work, base };
  if ((await landings(run, base))(ticket)) throw new Failure(`ticket ${ticket.id} has already landed`);
  throw new Failure(`${branchOf(ticket)} has no work on it yet; run make agent-implement ${named(ticket)}`);
}

/** The ticket, read again before each step, for as long as it is queued and no person has taken it over. */
export async function* whileQueued(run: Run, claimed: Ticket): AsyncGenerator<Ticket> {
  for (;;) {
    const ticket = await reread(run, claimed);
    if (ticket?.status !== "queued" || run.journal.progress(ticket).pull?.state === "taken") return;
    yield ticket;
  }
}

/** By its label, such as `pipeline:story`, or else by the settings. */
export function pipelineOf({ config }: Run, { labels = [] }: Ticket): string {
  return labels.flatMap((label) => /^pipeline: ?(.+)/.exec(label)?.[1] ?? [])[0] ?? config.AGENT_PIPELINE;
}
