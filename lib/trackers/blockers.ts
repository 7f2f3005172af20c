// Turns blockers as they were typed into ids. What names no ticket stays, so that it keeps blocking and is shown.

import { basename } from "node:path";
import { isIssueName, unlinked } from "./names.ts";
import { bareId, idKey, type Ticket } from "./ticket.ts";

type Find = (typed: string) => Ticket | undefined;

const NONE = /^((none|nothing|no blockers?)\b|n\/a$|[-–—]*$)/i;
/** "#3 the parser", "3 (the parser)" and "03 — Parse dates" give a number and then describe it. */
const DESCRIBED = /^(#\d+\b(?!\s+(?:to|through)\s)|\d+(?=\s*[(:–—]|\s+-\s))[^\p{L}\d]*\p{L}/u;
const MENTION = /(?:(?<![\w/])#|\b(?:except|but|until|after) )(\d+)\b/gi;
/** "ENG-12 (the parser)" and "owner/repo#3: the parser". */
const NAME_FIRST = /^(\S+?)(?::\s|\s+[(–—]|\s+-\s)/;
/** The most commas and "and"s that a title may hold, and still be found in a list. */
const TITLE_PARTS = 6;

/** Finds a ticket by its id, its path or its title. */
export function finder(tickets: Ticket[]): Find {
  const ids = new Map(tickets.map((ticket) => [idKey(ticket.id), ticket]));
  let names: Map<string, Ticket[]> | undefined;
  return (typed) => {
    const isPath = /\.(md|markdown)$/i.test(typed);
    const key = idKey(isPath ? basename(typed) : typed);
    if (ids.has(key)) return ids.get(key);
    names ??= otherNames(tickets);
    const named = names.get(key) ?? names.get(unpadded(key)) ?? [];
    const found = isPath ? named.filter(({ file }) => endAlike(file, typed)) : named;
    // A name that two tickets share names neither.
    return found.length === 1 ? found[0] : undefined;
  };
}

/** `12` and `task-12` also name TASK-012, but `12` never names a ticket whose title is "12". */
function otherNames(tickets: Ticket[]): Map<string, Ticket[]> {
  const names = new Map<string, Ticket[]>();
  for (const ticket of tickets) {
    const file = basename(ticket.file);
    const words = [file, file.replace(/\.\w+$/, ""), ticket.title].filter((name) => !/^#?\d+$/.test(name));
    const id = unpadded(ticket.id);
    for (const name of new Set([...words, id, id.replace(/^.*\D-(?=\d)/, "")].map(idKey)))
      if (!names.get(name)?.push(ticket)) names.set(name, [ticket]);
  }
  return names;
}

function unpadded(id: string): string {
  return id.replace(/(?<=^|[-.])0+(?=\d)/g, "");
}

/** Two features may each have an 01-setup.md, so the folders that were typed have to match too. */
function endAlike(file: string, typed: string): boolean {
  const [a = "", b = ""] = [file, typed].map((path) => `/${idKey(path).replace(/^(\.{0,2}\/)+/, "")}`);
  return a.endsWith(b) || b.endsWith(a);
}

export function resolveBlockers(tickets: Ticket[]): Ticket[] {
  const find = finder(tickets);
  return tickets.map((ticket) => ({ ...ticket, blockers: blockerIds(ticket.blockers, find) }));
}

/** `missing` gives the id to show for a name that finds no ticket. */
export function blockerIds(lines: string[], find: Find, missing = bareId): string[] {
  return [...new Set(lines.flatMap((line) => namesIn(line, find)).map((name) => find(name)?.id ?? missing(name)))];
}

function namesIn(typed: string, find: Find): string[] {
  if (find(typed)) return [typed];
  const line = unlinked(typed)
    .replace(/\[[^[\]]*\]\(([^()]*\.md)\)/g, "$1")
    .replace(/[`*[\]]/g, "")
    .trim()
    .replace(/\.$/, "");
  if (find(line)) return [line];
  if (NONE.test(line)) return mentions(line);

  let inDescription = false;
  return listed(line, find).flatMap((part) => {
    if (find(part)) return [part];
    const [, subject = "", aside = ""] = /^([^(]+) (\([^()]*\))$/.exec(part) ?? [];
    if (subject && find(subject)) {
      inDescription = false;
      return [subject, ...mentions(aside)];
    }
    const name = part.replace(/^(ticket|issue)s?\s+(?=#?\d)/i, "");
    if (/^[#\d\s]+$/.test(name)) return name.match(/\d+/g) ?? [name];
    if (name.split(/\s+/).every(isIssueName)) return name.split(/\s+/);
    const [, first = ""] = NAME_FIRST.exec(name) ?? [];
    const number = isIssueName(first) ? first : DESCRIBED.exec(name)?.[1];
    // The commas in "3: dates, times and zones" do not start new blockers.
    if (!number) return inDescription && !/\d|\.md$/.test(name) ? [] : [name];
    inDescription = !name.endsWith(")");
    return [number, ...mentions(name)];
  });
}

function mentions(text: string): string[] {
  // In a description, UTF-8 is a word and not an issue in Linear.
  const issues = text
    .split(/[\s(),;]+/)
    .filter((word, i, words) => word.includes("/") || /^(except|but|until|after)$/i.test(words[i - 1] ?? ""))
    .filter(isIssueName);
  return [...[...text.matchAll(MENTION)].map(([, number = ""]) => number), ...issues];
}

/** Splits at commas and the like, but not inside parentheses or a ticket's title. */
function listed(line: string, find: Find): string[] {
  const pieces = line
    .replace(/(\([^()]*\))|[,;&]|(?<=\s)and(?=\s)/g, (separator, aside) => aside ?? `\n${separator}\n`)
    .split("\n");
  const parts: string[] = [];
  for (let i = 0; i < pieces.length; i += 2) {
    const upTo = (more: number): string => pieces.slice(i, i + 2 * more + 1).join("");
    let more = /\p{L}/u.test(pieces[i] ?? "") ? Math.min(TITLE_PARTS, (pieces.length - i - 1) >> 1) : 0;
    while (more > 0 && !find(upTo(more))) more--;
    parts.push(upTo(more).trim());
    i += 2 * more;
  }
  return parts.filter(Boolean);
}
