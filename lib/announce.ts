// Keeps a tracker's progress note on each ticket in step with the journal. It runs behind the work, and never fails it.

import type { Event } from "./events.ts";
import { messageOf } from "./failure.ts";
import type { Progress } from "./progress.ts";
import type { Run } from "./run.ts";
import { dollars, NOTHING, sum } from "./spend/ledger.ts";
import { say } from "./terminal.ts";

/** Returns what to call with each new event, and the ticket's progress just before it. */
export function announcer(run: Run): (event: Event, before: Progress) => void {
  // A tracker takes about a write a second, so only a ticket's newest note is kept while one is being sent.
  const unsent = new Map<string, [markdown: string, isWorking: boolean]>();
  let isSending = false;

  async function send(): Promise<void> {
    isSending = true;
    for (const [id, note] of unsent) {
      unsent.delete(id);
      await run.tracker
        .progress?.(id, ...note)
        .catch((error) => say(`its progress note was not written: ${messageOf(error)}`, { id }));
    }
    isSending = false;
  }

  return (event, before) => {
    const outcome = "ticket" in event && outcomeOf(run, event);
    if (!outcome || !run.tracker.progress || run.dryRun) return;
    const { history } = event.type === "landed" ? before : run.journal.progress({ id: event.ticket });
    const { usd, approximate, calls } = [...run.journal.read().ledger.lines.values()]
      .filter(({ ticket }) => ticket === event.ticket)
      .reduce(sum, NOTHING);
    const cost = `Cost: ${approximate ? "about " : ""}${dollars(usd)}${calls > 0 && usd === 0 ? " metered" : ""}.`;
    const markdown = [history.map((line) => `- ${line}`).join("\n"), `${outcome} ${cost}`].filter(Boolean).join("\n\n");
    unsent.set(event.ticket, [markdown, event.type === "started" || event.type === "published"]);
    if (!isSending) void send();
  };
}

function outcomeOf({ repo }: Run, event: Event): string | undefined {
  switch (event.type) {
    case "started":
      return `**Working:** ${event.step}.`;
    case "pass":
      return event.outcome === "interrupted" ? "**Stopped,** with its work kept." : undefined;
    case "published":
      return `**Pull request:** ${event.url}.`;
    case "waiting":
      return `**Waiting:** ${event.reason}.`;
    case "held":
      return `**Held:** ${event.reason}.`;
    case "landed":
      return event.pull
        ? `**Merged** in ${event.pull}.`
        : `**Landed** on the local \`${repo.base}\` as ${event.commit.slice(0, 8)}. Nothing was pushed.`;
  }
}
