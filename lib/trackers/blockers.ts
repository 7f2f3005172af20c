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

/** Finds a ticket by its id, its path or its title. */
export function finder(tickets: Ticket[]): Find {
  const ids = new Map(tickets.map((ticket) => [idKey(ticket.id), ticket]));
  let names: Map<string, Ticket | undefined> | undefined;
  return (typed) => {
    const key = idKey(/\.(md|markdown)$/i.test(typed) ? basename(typed) : typed);
    if (ids.has(key)) return ids.get(key);
    names ??= otherNames(tickets);
    return names.get(key);
  };
}

/** A name that two tickets share names neither. `12` also names TASK-12, but never a ticket whose title is "12". */
function otherNames(tickets: Ticket[]): Map<string, Ticket | undefined> {
  const names = new Map<string, Ticket | undefined>();
  for (const ticket of tickets) {
    const file = basename(ticket.file);
    const words = [file, file.replace(/\.\w+$/, ""), ticket.title].filter((name) => !/^#?\d+$/.test(name));
    for (const name of new Set([...words, ticket.id.replace(/^\D+-(?=\d)/, "")].map(idKey)))
      names.set(name, names.has(name) ? undefined : ticket);
  }
  return names;
}

export function resolveBlockers(tickets: Ticket[]): Ticket[] {
  const find = finder(tickets);
  return tickets.map((ticket) => {
    const ids = ticket.blockers.flatMap((line) => namesIn(line, find)).map((name) => find(name)?.id ?? bareId(name));
    return { ...ticket, blockers: [...new Set(ids)] };
  });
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
  return listed(line).flatMap((part) => {
    if (find(part)) return [part];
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

/** Splits at commas and the like, outside parentheses. */
function listed(line: string): string[] {
  return line
    .replace(/(\([^()]*\))|[,;&]|(?<=\s)and(?=\s)/g, (_, aside) => aside ?? "\n")
    .split("\n")
    .map((part) => part.trim())
    .filter(Boolean);
}
