// Setting a ticket back: to a person and from them again, to a wait, or to another pass.

import type { Red } from "./events.ts";
import { release } from "./queue.ts";
import type { Run } from "./run.ts";
import { oneLine, say, some } from "./terminal.ts";
import { current } from "./tickets.ts";
import { branchOf, type Ticket } from "./trackers/ticket.ts";

/** `landable` says that the work is reviewed and green, and lacks only a person's yes. */
export async function hold(run: Run, ticket: Ticket, why: string, landable: boolean = false): Promise<void> {
  const reason = oneLine(why, 4000);
  if (run.dryRun) return noteWaiting(run, ticket, `a real run would hold it: ${reason}`);
  const now = await current(run, ticket);
  // A follow-up has come in the meantime.
  if (now?.task && now.fingerprint !== ticket.fingerprint) return;
  const progress = run.journal.progress(ticket);
  const held = { reason, revision: (now ?? ticket).revision, landable };
  const next = release({ ticket, progress: { ...progress, held } });
  const isReady = ticket.task && landable;
  // The tracker is told first. If that fails, the ticket comes back here, and no agent runs in between.
  if (now?.status === "queued") {
    const note = `held: ${reason}\n\nIts branch is \`${branchOf(ticket)}\`. To let it go on: \`${next}\``;
    await run.tracker.update(now, progress.isAsking ? "asked" : "held", isReady ? undefined : note);
  }
  run.journal.append({ type: "held", ticket: ticket.id, ...held });
  say(isReady ? reason : `held: ${reason} (${next})`, ticket);
}

export async function requeue(run: Run, ticket: Ticket, note: string = "", heard?: string[]): Promise<void> {
  if (ticket.status !== "queued" || note)
    await run.tracker.update(ticket, "queued", note && `a person's note: ${note}`);
  run.journal.append({ type: "requeued", ticket: ticket.id, note, heard });
  // A launcher leaves alone what is in an open pull request, and nothing else would take up one that was opened by hand.
  if (run.journal.progress(ticket).pull?.state === "open" && (ticket.task || run.config.AGENT_LAND === "local"))
    run.journal.append({ type: "pull", ticket: ticket.id, state: "due" });
}

export function noteWaiting(
  run: Run,
  ticket: { id: string },
  reason: string,
  { quietly = false }: { quietly?: boolean } = {},
): void {
  if (run.journal.progress(ticket).waiting === reason) return;
  run.journal.append({ type: "waiting", ticket: ticket.id, reason });
  if (!quietly) say(reason, ticket);
}

/** Its next step is then a repair. */
export function noteRed(run: Run, ticket: Ticket, commit: string, red: Red): void {
  run.journal.append({ type: "red", ticket: ticket.id, commit, red });
  say(`red: ${red.gate}, ${red.reason}`, ticket);
}

/** Its next step is then a resolve. */
export function noteConflict(run: Run, ticket: Ticket, files: string[]): void {
  run.journal.append({ type: "conflict", ticket: ticket.id, files });
  say(`conflicts with ${run.repo.base} in ${some(files)}`, ticket);
}
