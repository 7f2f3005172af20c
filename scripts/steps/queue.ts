// Summary: Show what is ready, and what holds back the rest
// Usage: make agent-queue [LINT=1] [JSON=1]
// LINT=1 lists cycles, unknown blockers and open tickets with no acceptance criteria.

import { command } from "../../lib/command.ts";
import { release, type State } from "../../lib/queue.ts";
import type { Run } from "../../lib/run.ts";
import { count, oneLine, print, printJson, table } from "../../lib/terminal.ts";
import { pipelineOf, readQueue } from "../../lib/tickets.ts";
import type { Finding } from "../../lib/views/queue-lint.ts";

export interface QueueView {
  tickets: { id: string; title: string; state: State; blockedBy: string[]; reason: string }[];
  problems: { file: string; message: string }[];
}

/** `shorten` cuts a hold's reason, and never the command that releases it. */
export async function queue(run: Run, shorten = (reason: string): string => reason): Promise<QueueView> {
  const { entries, problems } = await readQueue(run);
  return {
    tickets: entries.map((entry) => {
      const { ticket, state, blockedBy, reason } = entry;
      return {
        id: ticket.id,
        title: ticket.title,
        state,
        blockedBy,
        reason: state === "held" ? `${shorten(reason)} (${release(entry)})` : reason,
      };
    }),
    problems: problems.map(({ file, message }) => ({ file, message })),
  };
}

export async function lint(run: Run): Promise<{ findings: Finding[]; problems: QueueView["problems"] }> {
  const { lintQueue } = await import("../../lib/views/queue-lint.ts");
  const { tracker } = run;
  const { entries, problems } = await readQueue(run);
  // A file is listed whole. A remote ticket may have its criteria in a comment, which costs a call.
  const findings = await lintQueue(
    entries,
    await tracker.list(),
    async (ticket) => (tracker.files ? undefined : tracker.read(ticket.id)),
    (ticket) => pipelineOf(run, ticket) === "story",
  );
  return { findings, problems: problems.map(({ file, message }) => ({ file, message })) };
}

function printProblems(problems: QueueView["problems"]): void {
  for (const { file, message } of problems) print(`problem  ${oneLine(`${file}: ${message}`)}`);
}

command(import.meta, async (run, args) => {
  if (args.LINT) {
    const { findings, problems } = await lint(run);
    if (args.JSON) return printJson({ findings, problems });
    if (findings.length > 0)
      print(table(findings.map(({ kind, id, file, message }) => [kind, id, oneLine(`${file}: ${message}`, 1000)])));
    printProblems(problems);
    return print(`${count(findings.length, "finding")}, ${count(problems.length, "problem")}`);
  }
  if (args.JSON) return printJson(await queue(run));
  const view = await queue(run, (reason) => oneLine(reason, 300));
  const open = view.tickets.filter(({ state }) => state !== "done");
  if (open.length > 0)
    print(table(open.map(({ state, id, title, reason }) => [state, id, oneLine(title, 50), oneLine(reason, 1000)])));
  printProblems(view.problems);
  if (view.tickets.length > 0)
    print(`${count(view.tickets.length, "ticket")}, ${view.tickets.length - open.length} done`);
  else if (view.problems.length === 0) print(`No tickets. ${run.tracker.hint}`);
});
