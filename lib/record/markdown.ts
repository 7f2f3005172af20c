// An entry of the progress log. Whatever the words, it passes the defaults of Prettier and markdownlint.

import { closingNothing } from "../landing/closing-words.ts";
import { oneLine } from "../terminal.ts";

export interface Story {
  id: string;
  title: string;
  day: string;
  what: string;
  how: string;
  why: string;
}

const WIDTH = 80;
const MAX_PART = 1500;
/** What Markdown, a linter or GitHub would take for more than text. */
const SPECIAL = /[*_<>[\]{}`#@~|$&\\]|:\/\/|www\./i;
const STARTS_A_BLOCK = /^[-+=:]|^\d+[.)]$/;

export function entryOf({ id, title, day, what, how, why }: Story): string {
  const [heading = ""] = wrapped("## Ticket", `${id}: ${title}`, true);
  const parts = Object.entries({ What: what, How: how, Why: why })
    .filter(([, text]) => oneLine(text))
    .map(([name, text]) => wrapped(`**${name}:**`, text).join("\n"));
  return `${[heading.replace(/[\s.,;:!。，；：！]+$/, ""), day, ...parts].join("\n\n")}\n`;
}

/** It names the ticket, so it also tells whether a log has the entry. */
export function headingOf(entry: string): string {
  return entry.slice(0, entry.indexOf("\n"));
}

export function hasEntry(log: string, entry: string): boolean {
  return log.split(/\r?\n/).includes(headingOf(entry));
}

/** What to put at the end of a log, in its own line ends. */
export function addition(log: string, entries: string[]): string {
  const gap = /\n\r?\n$/.test(log) ? "" : log.endsWith("\n") ? "\n" : "\n\n";
  const text = (log.trim() ? gap : "# Progress\n\n") + entries.join("\n");
  return log.includes("\r\n") ? text.replaceAll("\n", "\r\n") : text;
}

/** With `keepFirst`, the first word stays on the first line, however long it is. */
function wrapped(start: string, text: string, keepFirst: boolean = false): string[] {
  // A short code span is one word.
  const words = oneLine(closingNothing(text), MAX_PART).match(/[("]?`[^`]{1,60}`[.,;:!?)"]{0,3}(?= |$)|\S+/g) ?? [];
  const lines = [start];
  for (const [i, word] of words.map(inert).entries()) {
    const longer = `${lines.at(-1)} ${word}`;
    if (!word) continue;
    if (longer.length <= WIDTH || (keepFirst && i === 0)) lines[lines.length - 1] = longer;
    else lines.push(STARTS_A_BLOCK.test(word) && !word.includes("`") ? `\`${word}\`` : word);
  }
  return lines;
}

/** Formatters rewrite backslash escapes, and leave code spans alone. */
function inert(word: string): string {
  if (!SPECIAL.test(word)) return word;
  const [, before, core = "", after] = /^([("]*)(.*?)([.,;:!?)"]*)$/.exec(word) ?? [];
  const code = core.replaceAll("`", "").trim();
  return code && `${before}\`${code}\`${after}`;
}
