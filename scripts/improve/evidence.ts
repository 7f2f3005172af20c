// What the improver reads: how the latest tickets went, step by step, at a bounded size.

import type { Stored, TicketEvent } from "../../lib/events.ts";
import type { Journal } from "../../lib/journal/journal.ts";
import { excerptOf } from "../../lib/log.ts";
import { dollars } from "../../lib/spend/ledger.ts";
import { oneLine, some } from "../../lib/terminal.ts";
import { isErrandId } from "../../lib/trackers/ticket.ts";

const [MAX_TICKETS, MAX_EVENTS, MAX_EACH, MAX_TOTAL] = [40, 200, 6000, 80_000];

interface Case {
  events: Stored<TicketEvent>[];
  usd: number;
  /** No improver has begun since it last moved. */
  isNew: boolean;
}

/** Newest first. Empty if no ticket has been worked. */
export function evidenceOf(journal: Journal): string {
  const cases = new Map<string, Case>();
  journal.scan(0, (event) => {
    if (event.type === "started" && event.step === "improve") for (const it of cases.values()) it.isNew = false;
    if (!("ticket" in event) || isErrandId(event.ticket) || event.type === "waiting") return;
    const known = cases.get(event.ticket);
    if (!known && event.type !== "started") return;
    const it = known ?? { events: [], usd: 0, isNew: true };
    if (event.type === "spend") it.usd += event.usd;
    else it.events = [...it.events.slice(1 - MAX_EVENTS), event];
    cases.delete(event.ticket);
    cases.set(event.ticket, { ...it, isNew: true });
    if (cases.size > MAX_TICKETS) cases.delete(cases.keys().next().value as string);
  });
  if (cases.size === 0) return "";

  const { base, died } = journal.read();
  const reports = [...cases].reverse().map(([id, it]) => reportOf(id, it));
  if (base?.red) reports.unshift(`The base is red: ${base.red.gate}, ${oneLine(base.red.reason)}`);
  if (died) reports.unshift(`The latest run ended in an error: ${oneLine(died)}`);
  let room = MAX_TOTAL;
  const fits = (report: string): boolean => {
    room -= report.length + 2;
    return room >= 0;
  };
  return reports.filter(fits).join("\n\n");
}

function reportOf(id: string, { events, usd, isNew }: Case): string {
  const starts = events.filter((event) => event.type === "started");
  const facts = [
    starts.some(({ step }) => step === "refine") ? "story" : "standard",
    `prompts ${some([...new Set(starts.map(({ prompts }) => prompts ?? "unnamed"))])}`,
    `passes: ${starts.length}`,
    dollars(usd),
    isNew ? "new" : "an improver has seen it",
  ];
  const steps = events.flatMap((event) => inWords(event) ?? []).map((line) => `- ${line}`);
  return `Ticket ${oneLine(id)} (${facts.join("; ")})\n${clipped(steps.join("\n"), MAX_EACH)}`;
}

function inWords(event: TicketEvent): string | undefined {
  const said = (...texts: string[]): string => oneLine(texts.filter(Boolean).join(" | "), 800);
  switch (event.type) {
    case "pass": {
      const outcome = event.crashed ? "crashed" : event.outcome;
      return outcome === "done"
        ? `${event.step}: done ${oneLine(event.summary, 200)}`
        : `${event.step}: ${outcome}: ${said(...event.issues, event.summary)}`;
    }
    case "checked":
      if (event.outcome === "done") return undefined;
      return `${event.step}, as the kit took it: ${event.outcome}: ${said(...(event.issues ?? []))}`;
    case "guarded":
      return event.restored.length > 0
        ? `locked tests were changed, and put back: ${said(...event.restored)}`
        : undefined;
    case "red": {
      const excerpt = clipped(excerptOf(event.red.log), 1200).replace(/^/gm, "    ");
      return `gate ${event.red.gate} red: ${said(event.red.reason)}\n${excerpt}`;
    }
    case "conflict":
      return `conflict in ${said(some(event.files))}`;
    case "error":
      return `error: ${said(event.message)}`;
    case "held":
      return `held: ${said(event.reason)}`;
    case "requeued":
      return `a person queued it again: ${said(event.note)}`;
    case "landed":
      return `landed: ${said(event.title)}`;
  }
}

/** How it began and how it ended. */
function clipped(text: string, limit: number): string {
  return text.length > limit ? `${text.slice(0, limit / 2)}\n[...]\n${text.slice(-limit / 2)}` : text;
}
