// Summary: Save the work in a ticket's sandbox, and stop it with its dev server and its services
// Usage: make agent-down N=<ticket> [DISCARD=1]
// DISCARD=1 drops what has not been saved yet.

import { command } from "../../lib/command.ts";
import { deskDown } from "../../lib/desk/client.ts";
import { recordOf } from "../../lib/desk/records.ts";
import { print } from "../../lib/terminal.ts";
import { pick } from "../../lib/tickets.ts";

command(import.meta, async (run, { N = "", DISCARD }) => {
  // Its ticket may be gone.
  const ticket = recordOf(run, { id: N })?.ticket ?? (await pick(run, N));
  for (const note of await deskDown(run, ticket, { discard: Boolean(DISCARD) })) print(note);
});
