// Handing a ticket to a person, and taking it back.

import { release } from "./queue.ts";
import type { Run } from "./run.ts";
import { oneLine, say } from "./terminal.ts";
import { branchOf, type Ticket } from "./trackers/ticket.ts";

/** `landable` says that the work is reviewed and green, and lacks only a person's yes. */
export async function hold(run: Run, ticket: Ticket, why: string, landable: boolean = false): Promise<void> {
  const reason = oneLine(why, 4000);
  if (run.dryRun) return noteWaiting(run, ticket, `a real run would hold it: ${reason}`);
  const current = (await run.tracker.list()).tickets.find(({ id }) => id === ticket.id);
  run.journal.append({ type: "held", ticket: ticket.id, reason, revision: (current ?? ticket).revision, landable });
  const next = release({ ticket, progress: run.journal.progress(ticket) });
  if (current?.status === "queued") {
    await run.tracker.update(
      current,
      "held",
      `held: ${reason}\n\nIts branch is \`${branchOf(ticket)}\`. To let it go on: \`${next}\``,
    );
  }
  say(`held: ${reason} (${next})`, ticket);
}

export async function requeue(run: Run, ticket: Ticket, note: string = ""): Promise<void> {
  if (ticket.status !== "queued" || note)
    await run.tracker.update(ticket, "queued", note && `a person's note: ${note}`);
  run.journal.append({ type: "requeued", ticket: ticket.id, note });
}

export function noteWaiting(
  run: Run,
  ticket: Ticket,
  reason: string,
  { quietly = false }: { quietly?: boolean } = {},
): void {
  if (run.journal.progress(ticket).waiting === reason) return;
  run.journal.append({ type: "waiting", ticket: ticket.id, reason });
  if (!quietly) say(reason, ticket);
}
