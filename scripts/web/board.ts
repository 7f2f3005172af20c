// The board as plain data: the status, and a card for each ticket.

import { listDesks } from "../../lib/desk/records.ts";
import { digest } from "../../lib/digest.ts";
import { agentBranches } from "../../lib/git/branches.ts";
import { type Entry, isReady } from "../../lib/queue.ts";
import type { Run } from "../../lib/run.ts";
import { oneLine } from "../../lib/terminal.ts";
import { readQueue } from "../../lib/tickets.ts";
import { readStatus } from "../../lib/views/status.ts";
import type { Board, Card } from "./protocol.ts";

const PROBLEMS_SHOWN = 5;

function standing(entry: Entry, hasDesk: boolean, gate?: string): Pick<Card, "label" | "tone" | "reason"> {
  const { state, reason, progress } = entry;
  switch (state) {
    case "ready":
      return { label: "Ready", tone: "grey", reason };
    case "blocked":
      return { label: "Blocked", tone: "amber", reason };
    case "idle":
      return { label: "Not queued", tone: "grey", reason: reason === "not queued" ? "" : reason };
    case "done":
      return { label: reason ? "Landed" : "Done", tone: "green", reason };
    case "held":
      if (isReady(entry)) return { label: "Ready to land", tone: "green", reason };
      if (progress.held?.landable) return { label: "Needs approval", tone: "amber", reason };
      return progress.isAsking ? { label: "Question", tone: "amber", reason } : { label: "Held", tone: "red", reason };
    case "working":
      if (gate) return { label: `Gate: ${gate}`, tone: "live", reason: "" };
      if (progress.next === "land") return { label: "Landing", tone: "live", reason };
      if (hasDesk && !progress.open) return { label: "In a terminal", tone: "grey", reason: "" };
      return { label: progress.next.replace(/^./, (first) => first.toUpperCase()), tone: "live", reason: "" };
  }
}

export async function readBoard(whole: Run): Promise<{ board: Board; entries: Entry[]; version: string }> {
  // The status and the cards share one listing.
  const listing = await whole.tracker.list();
  const run = { ...whole, tracker: { ...whole.tracker, list: async () => listing } };
  const [{ entries, problems }, status, tips] = await Promise.all([
    readQueue(run),
    readStatus(run),
    agentBranches(run.repo),
  ]);
  const { ledger, lastLanding } = run.journal.read();
  const desks = listDesks(run).map(({ ticket }) => ticket.id);
  const spent = new Map<string, number>();
  for (const { ticket, usd } of ledger.lines.values()) spent.set(ticket, (spent.get(ticket) ?? 0) + usd);

  const cards = entries.map((entry): Card => {
    const { ticket, state, progress } = entry;
    const { id } = ticket;
    const gate = status.gates.find(({ tickets }) => tickets.includes(id))?.gate;
    const { label, tone, reason } = standing(entry, desks.includes(id), gate);
    const since = state === "done" ? lastLanding.get(id)?.at : progress.since;
    const words = { title: oneLine(ticket.title, 200), reason: reason && oneLine(reason, 1000) };
    return { id, state, label, tone, ...words, usd: spent.get(id) ?? 0, since };
  });
  const done = cards.filter(({ state }) => state === "done").reverse();
  done.sort((a, b) => Date.parse(b.since ?? "0") - Date.parse(a.since ?? "0"));

  const { project, launcher, paused, counts, progress, today, trouble, waits } = status;
  const unreadable = problems.slice(0, PROBLEMS_SHOWN).map(({ file, message }) => `${file}: ${message}`);
  const more = problems.length > PROBLEMS_SHOWN ? ["There are more problems; make agent-queue lists them"] : [];
  const board = {
    status: { project, launcher, paused, counts, progress, today },
    warnings: [...(trouble ? [trouble] : []), ...waits, ...unreadable, ...more].map((line) => oneLine(line, 1000)),
    cards: [...cards.filter(({ state }) => state !== "done"), ...done],
  };
  const states = entries.map(({ state, ticket }) => state + ticket.revision);
  return { board, entries, version: digest([states, [...tips]]) };
}
