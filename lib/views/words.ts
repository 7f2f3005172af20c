// The status in words: as tables, which a pipe gets whole and a terminal fits to its size, and as one line.

import { clock } from "../clock.ts";
import { dollars } from "../spend/ledger.ts";
import { count, oneLine, some, table } from "../terminal.ts";
import type { Status, Working } from "./status.ts";

export interface Section {
  heading?: string[];
  /** An item's `note` is a line of its own under its cells. */
  items: { cells: string[]; note?: string; isUrgent?: boolean }[];
}

const BAR = 20;

/** As 45s, 3m05s, 2h10m or 3d04h. */
export function elapsed(since: string | null, now: number): string {
  if (!since) return "";
  const seconds = Math.max(0, Math.floor((now - Date.parse(since)) / 1000));
  const [minutes, hours] = [Math.floor(seconds / 60), Math.floor(seconds / 3600)];
  const two = (n: number): string => String(n).padStart(2, "0");
  if (hours >= 24) return `${Math.floor(hours / 24)}d${two(hours % 24)}h`;
  if (hours > 0) return `${hours}h${two(minutes % 60)}m`;
  return minutes > 0 ? `${minutes}m${two(seconds % 60)}s` : `${seconds}s`;
}

function overview(status: Status, now: number): Section {
  const { launcher, paused, trouble, progress, counts, today, problems } = status;
  const row = (...cells: string[]) => ({ cells });
  const urgent = (...cells: string[]) => ({ cells, isUrgent: true });
  const filled = Math.floor((BAR * progress.landed) / progress.total);
  const bar = (): string => `[${"#".repeat(filled).padEnd(BAR, "-")}] ${progress.landed} of ${progress.total} landed`;
  const tickets = Object.entries(counts).map(([name, n]) => `${n} ${name}`);
  return {
    items: [
      row(
        "Launcher",
        launcher ? `running (process ${launcher})${paused ? ", paused" : ""}` : "not running; make agent-start",
      ),
      ...(trouble ? [urgent("", trouble)] : []),
      ...status.waits.map((reason) => urgent("Waiting", reason)),
      ...(progress.total > 0 ? [row("Progress", bar())] : []),
      row("Tickets", tickets.join(", ")),
      ...(problems > 0 ? [urgent("", `${count(problems, "problem")}; make agent-queue shows more`)] : []),
      row("Today", `${dollars(today.usd)} of ${dollars(today.cap)}`),
      ...status.plans.map(({ runtime, window, used, resetAt }) => {
        const share = used === undefined ? "within its limit" : `${Math.round(used * 100)}% used`;
        return row("Plan", `${runtime}, ${window}: ${share}${resetAt ? `, resets at ${clock(resetAt)}` : ""}`);
      }),
      ...status.gates.map(({ gate, tickets, since }) =>
        row("Gate", `${gate} on ${some(tickets, 8) || "the base"}, for ${elapsed(since, now)}`),
      ),
    ],
  };
}

/** Every cell is one inert line. */
export function sections(status: Status, now: number = Date.now()): Section[] {
  const { working, landing, errands, held, ready } = status;
  const item = ({ id, title, step, since, gate, usd }: Working) => ({
    cells: [id, title, gate ? "gates" : step, elapsed(since, now), gate ?? "", dollars(usd)],
  });
  const waiting = held.map((it) => ({ cells: [it.id, it.title, it.next], note: it.reason, isUrgent: !it.isReady }));
  const all: Section[] = [
    overview(status, now),
    {
      heading: ["Needs you", "", "To let it go on"],
      items: waiting.filter(({ isUrgent }) => isUrgent),
    },
    { heading: ["Ready to land or publish", "", "To land it"], items: waiting.filter(({ isUrgent }) => !isUrgent) },
    {
      heading: ["Working", "", "Step", "Time", "Gate", "Cost"],
      items: [...working.filter(({ id }) => !landing.includes(id)), ...errands].map(item),
    },
    {
      heading: ["Landing", "", "Step", "Time", "Gate", "Cost"],
      items: landing.flatMap((id) => working.filter((it) => it.id === id)).map(item),
    },
    {
      heading: ["Stacks", "Service", "Published at"],
      items: status.stacks.flatMap(({ tickets, ports }) =>
        ports.map(({ service, port, url }) => ({ cells: [some(tickets) || "base", `${service}:${port}`, url] })),
      ),
    },
    { heading: ["Next", ""], items: ready.map(({ id, title }) => ({ cells: [id, title] })) },
  ];
  return all
    .filter(({ items }) => items.length > 0)
    .map(({ heading, items }) => ({
      heading,
      items: items.map(({ cells, note, isUrgent }) => ({
        cells: cells.map((cell) => oneLine(cell, heading ? 160 : 1000)),
        note: note && oneLine(note),
        isUrgent,
      })),
    }));
}

export function asText(status: Status): string {
  const rowsOf = ({ heading, items }: Section): string[][] => [
    ...(heading ? [heading] : []),
    ...items.flatMap(({ cells, note }) => (note ? [cells, ["", note]] : [cells])),
  ];
  return sections(status)
    .map((section) => table(rowsOf(section)))
    .join("\n\n");
}

/** It holds no ticket's text, since tmux would read a # in it as a format. */
export function asLine({ launcher, trouble, paused, waits, counts, held, landing, progress, today }: Status): string {
  const toLand = held.filter(({ isReady }) => isReady).length;
  const stuck = counts.held - toLand;
  const running = paused ? "paused" : waits.length > 0 ? "waiting" : counts.working + counts.ready === 0 && "idle";
  const parts = [
    launcher ? running : trouble ? "died" : "stopped",
    counts.working > landing.length && `${counts.working - landing.length} working`,
    landing.length > 0 && `${landing.length} landing`,
    stuck > 0 && `${stuck} need${stuck === 1 ? "s" : ""} you`,
    toLand > 0 && `${toLand} ready to land`,
    progress.total > 0 && `${progress.landed}/${progress.total} landed`,
    today.usd > 0 && dollars(today.usd),
  ];
  return `nightcrew: ${parts.filter(Boolean).join(", ")}`;
}
