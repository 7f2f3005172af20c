// Summary: Push a ticket's branch, and open or update its pull request
// Usage: make agent-publish N=<ticket> [BRANCH=<name on the remote>] [TITLE=<title>] [UNPUSHED=1] [DRY_RUN=1]
// It never forces, and nothing merges by itself. UNPUSHED=1 lets commits of your base that the remote lacks go with it.

import { command } from "../../lib/command.ts";
import { publishTicket } from "../../lib/tasks/publish.ts";
import { print } from "../../lib/terminal.ts";
import { pick } from "../../lib/tickets.ts";

command(import.meta, async (run, { N = "", BRANCH, TITLE, UNPUSHED }) => {
  const ticket = await pick(run, N);
  const asked = { branch: BRANCH, title: TITLE, withUnpushed: Boolean(UNPUSHED) };
  const { outcome, branch, url, notes } = await publishTicket(run, ticket, asked);
  const pull = url ? `update ${url}` : `open a pull request into ${run.repo.base}, "${TITLE ?? ticket.title}"`;
  const lines = {
    opened: `pushed ${branch}, and opened ${url}`,
    updated: `pushed ${branch}, and updated ${url}`,
    planned: `dry run: it would push ${branch}, and ${pull}; nothing was pushed`,
    landed: `ticket ${ticket.id} ${url ? `was merged in ${url}` : "has already landed"}; nothing was pushed`,
  };
  print([lines[outcome], ...notes.map((note) => `note: ${note}`)].join("\n"));
});
