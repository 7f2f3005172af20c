// What the progress log says of a ticket, and which entries it is still owed.

import { relative, resolve } from "node:path";
import { dayOf } from "../clock.ts";
import type { Unlogged } from "../events.ts";
import { baseCommit, fileAt } from "../git/repo.ts";
import type { Run } from "../run.ts";
import { some } from "../terminal.ts";
import type { Ticket } from "../trackers/ticket.ts";
import { entryOf, hasEntry, headingOf } from "./markdown.ts";

type Named = Pick<Ticket, "id" | "title">;

/** From the repository's root. It is empty when there is no log. */
export function logFile({ repo, config }: Run): string {
  return config.AGENT_PROGRESS_LOG && relative(repo.root, resolve(repo.root, config.AGENT_PROGRESS_LOG));
}

/** Of the work between two commits. It is the same each time that the work is stacked, so a cached verdict still holds. */
export async function entryFor({ repo, journal }: Run, ticket: Named, from: string, tip: string): Promise<string> {
  const { id, title } = ticket;
  const { words = {}, summary, writtenAt, fork = from } = journal.progress(ticket);
  // This leaves out the commits that publishing adds, which are merges or empty.
  const subjects = await repo.sh`
    git log --ignore-missing --reverse --no-merges --full-history --format=%s ${tip} --not ${from} ${fork} -- .`;
  return entryOf({
    id,
    title,
    day: dayOf(new Date(writtenAt ?? Date.now())),
    what: words.what || summary || title,
    how: words.how || (subjects && `In these commits: ${some([...new Set(subjects.split("\n"))])}`),
    why: words.why || `Ticket ${id} asked for it.`,
  });
}

/** Those of tickets that landed while the log could not be written, oldest first. */
export function owedEntries({ journal }: Run): string[] {
  const owed = new Map<string, string>();
  for (const { unlogged, logged = [] } of journal.read().landings) {
    for (const heading of logged) owed.delete(heading);
    if (unlogged) owed.set(headingOf(unlogged), unlogged);
  }
  return [...owed.values()];
}

/** For the journal, once a ticket has landed. It is read from the base, since a person may have made the merge. */
export async function whatIsUnlogged(run: Run, ticket: Named, commit: string, tip?: string): Promise<Unlogged> {
  if (!logFile(run) || !tip) return {};
  const log = (await fileAt(run.repo, await baseCommit(run.repo), logFile(run))) ?? "";
  const own = await entryFor(run, ticket, `${commit}^`, tip);
  const logged = owedEntries(run).filter((entry) => hasEntry(log, entry));
  return { unlogged: hasEntry(log, own) ? undefined : own, logged: logged.map(headingOf) };
}
