// What a task's text says of the work that came before its latest request.

import { short } from "../git/repo.ts";
import type { Run } from "../run.ts";
import type { Task, Ticket } from "../trackers/ticket.ts";

export function continuing({ branch, commit }: NonNullable<Task["from"]>): string {
  return `## Where it starts

This continues the branch ${branch}. Its commits up to ${short(commit)} are a person's own: they are part of the diff, and
no part of this request. Build on them, and do not rewrite or undo them unless the request says so.`;
}

export function followingUp(words: string): string {
  return `## Follow-up

A later request. What is above still holds, except where this changes it.

${words}`;
}

export async function landedAs({ repo }: Run, commit: string): Promise<string> {
  const { stdout } = await repo.sh.try`git log -1 --format=%B --stat --diff-merges=first-parent ${commit} --`;
  const account = stdout.replace(/^(Agent-Ticket|Ticket-Fingerprint): .*\n/gm, "").slice(0, 5000);
  return `## Landed\n\nAll of the above is done, and is on ${repo.base} as ${short(commit)}:\n\n${account.trim()}`;
}

/** It is added for each pass and not saved, since a follow-up can come before the pass that it follows has ended. */
export async function withWorkSoFar(run: Run, ticket: Ticket, base: string, commit: string): Promise<Ticket> {
  const subjects = await run.repo.sh`git log -50 --reverse ${"--format=- %s"} ${commit} --not ${base} --`;
  if (!subjects) return ticket;
  const parts = [ticket.text, "## Already on the branch", run.journal.progress(ticket).summary, subjects];
  return { ...ticket, text: parts.filter(Boolean).join("\n\n") };
}
