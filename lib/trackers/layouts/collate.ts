// Makes one listing of the files of every layout: each id once, and blockers as ids.

import { some } from "../../terminal.ts";
import { blockerIds, finder } from "../blockers.ts";
import { bareId, idKey, type Listing, type Problem, type Ticket } from "../ticket.ts";
import type { Layout } from "./layout.ts";

export interface Parsed {
  layout: Layout;
  result: Ticket | Problem;
}

export function collate(files: Parsed[]): Listing {
  const { tickets, problems } = unique(files.map(({ result }) => result));
  const layouts = new Map(files.map(({ result, layout }) => [result.file, layout]));
  const groups = new Map<string, { layout: Layout; group: Ticket[] }>();
  for (const ticket of tickets) {
    const layout = layouts.get(ticket.file) as Layout;
    if (!groups.get(layout.folders[0])?.group.push(ticket)) groups.set(layout.folders[0], { layout, group: [ticket] });
  }
  const anywhere = finder(tickets);
  const inFull = (typed: string): Ticket | undefined =>
    /-\d+([a-z]|(\.\d+)*)$|\/.*\.(md|markdown)$/i.test(typed) ? anywhere(typed) : undefined;

  // A number or a title names a ticket in the same feature or layout. Any other takes its whole id, or its path.
  const resolved = [...groups.values()].flatMap(({ layout, group }) => {
    const nearby = finder(group);
    const find = (typed: string): Ticket | undefined => nearby(typed) ?? inFull(typed);
    const missing = (typed: string): string =>
      layout.prefix && /^#?\d+([a-z]|(\.\d+)*)$/i.test(typed) ? layout.idOf(`${bareId(typed)}.md`) : bareId(typed);
    return group.map((ticket) => ({ ...ticket, blockers: blockerIds(ticket.blockers, find, missing) }));
  });
  return { tickets: resolved, problems };
}

function unique(results: (Ticket | Problem)[]): Listing {
  const problems = results.filter((result) => "message" in result);
  const unreadable = new Set(problems.map(({ id = "" }) => idKey(id)));
  const byId = new Map<string, Ticket[]>();
  for (const result of results) {
    if ("message" in result) continue;
    const key = idKey(result.id);
    if (!byId.get(key)?.push(result)) byId.set(key, [result]);
  }
  const tickets: Ticket[] = [];
  for (const [key, same] of byId) {
    // A finished ticket gives way to a new one that reuses its id, even while that one cannot be read.
    const open = same.filter(({ status }) => status !== "done");
    if (open.length > 1) {
      const files = some(open.map(({ file }) => file));
      const message = `the id ${open[0]?.id} is used by ${files}; renumber all but one`;
      for (const { file, id } of open) problems.push({ file, id, message });
    } else tickets.push(...(open.length > 0 || unreadable.has(key) ? open : same.slice(0, 1)));
  }
  return { tickets, problems };
}
