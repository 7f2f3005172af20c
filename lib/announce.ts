// Keeps a tracker's progress note on each ticket in step with the journal. It runs behind the work, and never fails it.

import type { Event } from "./events.ts";
import { messageOf } from "./failure.ts";
import type { Progress } from "./progress.ts";
import type { Run } from "./run.ts";
import { dollars, NOTHING, sum } from "./spend/ledger.ts";
import { say } from "./terminal.ts";
import { isErrandId } from "./trackers/ticket.ts";

interface Note {
  markdown: string;
  isWorking: boolean;
  failures: number;
}

/** With the usual AGENT_IDLE_SLEEP, the doubling waits outlast an hour's rate limit. */
const MAX_TRIES = 10;

/** Returns what to call with each new event, and the ticket's progress just before it. */
export function announcer(run: Run): (event: Event, before: Progress) => void {
  // A tracker takes about a write a second, so only a ticket's newest note is kept while one is being sent.
  const newest = new Map<string, Note>();
  const unsent = new Set<string>();
  let isSending = false;

  async function send(ticket: string): Promise<void> {
    unsent.add(ticket);
    if (isSending) return;
    isSending = true;
    for (const id of unsent) {
      unsent.delete(id);
      const note = newest.get(id) as Note;
      await run.tracker.progress?.(id, note.markdown, note.isWorking).catch((error) => failed(id, note, error));
    }
    isSending = false;
  }

  /** A ticket's last note has no later one to put it right. */
  function failed(id: string, note: Note, error: unknown): void {
    if (note.failures === 0) say(`its progress note was not written: ${messageOf(error)}`, { id });
    const seconds = run.config.AGENT_IDLE_SLEEP * 2 ** note.failures;
    if (++note.failures < MAX_TRIES) setTimeout(() => newest.get(id) === note && send(id), seconds * 1000).unref();
  }

  return (event, before) => {
    const outcome = "ticket" in event && !isErrandId(event.ticket) && outcomeOf(run, event);
    if (!outcome || !run.tracker.progress || run.dryRun) return;
    const { history } = event.type === "landed" ? before : run.journal.progress({ id: event.ticket });
    const { usd, approximate, calls } = [...run.journal.read().ledger.lines.values()]
      .filter(({ ticket }) => ticket === event.ticket)
      .reduce(sum, NOTHING);
    const cost = `Cost: ${approximate ? "about " : ""}${dollars(usd)}${calls > 0 && usd === 0 ? " metered" : ""}.`;
    const markdown = [history.map((line) => `- ${line}`).join("\n"), `${outcome} ${cost}`].filter(Boolean).join("\n\n");
    const isWorking = event.type === "started" || event.type === "published";
    newest.set(event.ticket, { markdown, isWorking, failures: 0 });
    void send(event.ticket);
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
    case "pull":
      return event.state === "taken" ? "**Stopped:** a person has taken over its pull request." : undefined;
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
