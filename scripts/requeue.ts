// Summary: Queue a held or idle ticket, with a note for its next pass
// Usage: make agent-requeue N=<ticket> [NOTE=<text>]

import { ticketCommand } from "../lib/by-hand.ts";
import { requeue } from "../lib/hold.ts";
import { print } from "../lib/terminal.ts";

ticketCommand(import.meta, async (run, ticket, { NOTE }) => {
  await requeue(run, ticket, NOTE);
  print(`ticket ${ticket.id} is queued`);
  if (run.journal.read().isPaused) print("next: make agent-resume");
  else if (!run.locks.owner("launcher")) print("next: make agent-run");
});
