// Turns blockers as they were typed into ids. What names no ticket stays, so that it keeps blocking and is shown.

import { basename } from "node:path";
import { idKey, type Ticket } from "./ticket.ts";

/** Finds a ticket by its id, its path or its title. */
export function finder(tickets: Ticket[]): (typed: string) => Ticket | undefined {
  const names = new Map<string, Ticket | undefined>();
  for (const ticket of tickets) {
    const name = basename(ticket.file);
    // `12` also names TASK-12, where no other id ends that way.
    for (const alias of new Set(
      [name, name.replace(/\.\w+$/, ""), ticket.title, ticket.id.replace(/^\D+-/, "")].map(idKey),
    )) {
      names.set(alias, names.has(alias) ? undefined : ticket);
    }
  }
  for (const ticket of tickets) names.set(idKey(ticket.id), ticket);
  return (typed) =>
    names.get(idKey(typed)) ?? (/\.(md|markdown)$/i.test(typed) ? names.get(idKey(basename(typed))) : undefined);
}

export function resolveBlockers(tickets: Ticket[]): Ticket[] {
  const find = finder(tickets);

  const resolve = (typed: string): string[] => {
    const line = typed
      .replace(/\[[^\]]*\]\(([^)]*\.md)\)/g, "$1")
      .replace(/[`*[\]]/g, "")
      .trim()
      .replace(/\.$/, "");
    const whole = find(line);
    if (whole) return [whole.id];
    if (/^((none|nothing|no blockers?)\b|n\/a$|[-–—]*$)/i.test(line)) return numbersIn(line);
    // "#3 (the parser)" and "03 — Parse dates" give a number and then describe it.
    const described = /^(#\d+|\d+(?=\s*[(:–—]|\s+-\s))\W*\p{L}/u.exec(line);
    if (described && !/^\S+\s+and\s/.test(line)) return [...resolve(described[1] ?? ""), ...numbersIn(line)];
    const parts = line.split(/\s*(?:[,;&]|\band\b)\s*|(?<=^#?\d+|\s#?\d+)\s+(?=#?\d+\b)/).filter(Boolean);
    return parts.length > 1 ? parts.flatMap(resolve) : [line.replace(/^#?0*(?=\d+$)/, "")];
  };
  const numbersIn = (line: string): string[] =>
    [...line.matchAll(/#(\d+)|(?:\),|\) and)\s+(\d+)\b/g)].flatMap(([, hashed, listed]) =>
      resolve(hashed ?? listed ?? ""),
    );

  return tickets.map((ticket) =>
    ticket.blockers.length > 0 ? { ...ticket, blockers: [...new Set(ticket.blockers.flatMap(resolve))] } : ticket,
  );
}
