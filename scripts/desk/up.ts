// Summary: Start a ticket's sandbox, with its dev server and its services, and print their addresses
// Usage: make agent-up N=<ticket>
// It follows the ticket's branch, and stops by itself after AGENT_SHELL_TIMEOUT seconds with no use.

import { command } from "../../lib/command.ts";
import { deskUp } from "../../lib/desk/client.ts";
import { short } from "../../lib/git/repo.ts";
import { print, say, table } from "../../lib/terminal.ts";
import { pick } from "../../lib/tickets.ts";
import { named } from "../../lib/trackers/ticket.ts";

command(import.meta, async (run, { N = "" }) => {
  const ticket = await pick(run, N);
  const { backend, commit, url, ports, notes } = await deskUp(run, ticket);
  const addresses = [...(url ? [["AGENT_DEV", url]] : []), ...ports.map((it) => [`${it.service}:${it.port}`, it.url])];
  print(`ticket ${ticket.id} is up in a ${backend} sandbox, at ${short(commit)}`);
  if (addresses.length > 0) print(table(addresses, "  "));
  print(`make agent-shell ${named(ticket)} opens a shell there, and make agent-down ${named(ticket)} stops it`);
  for (const note of notes) say(note, ticket);
  return Number(notes.length > 0);
});
