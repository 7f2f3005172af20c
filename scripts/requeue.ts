// Summary: Queue a held or idle ticket, with a note for its next pass
// Usage: make agent-requeue N=<ticket> [NOTE=<text>]

import { ticketCommand } from "../lib/by-hand.ts";
import { requeue } from "../lib/hold.ts";
import { print } from "../lib/terminal.ts";

ticketCommand(import.meta, async (run, ticket, { NOTE }) => {
  await requeue(run, ticket, NOTE);
  print(`ticket ${ticket.id} is queued${run.locks.owner("launcher") ? "" : "\nnext: make agent-run"}`);
});
