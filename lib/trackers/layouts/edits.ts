// Changes to one value in a saved file, with every other byte left alone.

import { Failure } from "../../failure.ts";
import { type Header, type HeaderField, readFrontMatter, valueSpan, withoutComments } from "../front-matter.ts";

/** CRLF becomes a space and LF, so that every offset is also one in the saved file, after its BOM. */
export function openSaved(saved: string): { header?: Header; body: string; bodyAt: number } {
  const text = saved.replace(/^\uFEFF/, "").replace(/\r\n?/g, (end) => "\n".padStart(end.length));
  const { header, body } = readFrontMatter(text);
  return { header, body, bodyAt: text.length - body.length };
}

export function splice(saved: string, at: number, length: number, text: string): string {
  const start = at + Number(saved.startsWith("\uFEFF"));
  return saved.slice(0, start) + inLineEndsOf(saved, text) + saved.slice(start + length);
}

export function inLineEndsOf(saved: string, text: string): string {
  return text.replace(/\r\n?|\n/g, /\r\n?|\n/.exec(saved)?.[0] ?? "\n");
}

/** A YAML scalar. `quote` is the character in front of its place, since it may already be inside quotes. */
export function yamlText(value: string, quote?: string): string {
  if (quote === "'") return value.replaceAll("'", "''");
  if (quote === '"') return JSON.stringify(value).slice(1, -1);
  return /^[-?!&*|>'"%@`\d]|[#,[\]{}]|:( |$)|^(true|false|null)$/i.test(value) ? JSON.stringify(value) : value;
}

export function withValue(saved: string, header: Header, key: string, value: string): string {
  const field = header.fields.find((it) => it.key === key);
  if (!field) return splice(saved, header.at, 0, `${header.indent}${key}: ${yamlText(value)}\n`);
  const { at, length } = valueSpan(field);
  return splice(saved, at, length, (length > 0 ? "" : " ") + yamlText(value, field.typed[at - field.at - 1]));
}

/** The new label takes the place of the first that is unwanted. The list keeps its style and its comments. */
export function withLabel(saved: string, label: string, same: (a: string) => string, unwanted: string[]): string {
  const header = openSaved(saved).header;
  if (!header) throw new Failure("it has no front matter");
  const field = header.fields.find(({ key }) => key === "labels");
  if (!field) return splice(saved, header.at, 0, `${header.indent}labels: [${yamlText(label)}]\n`);
  const items = itemsOf(field);
  const has = items.some(({ value }) => same(value) === same(label));
  const old = items.find(({ value }) => same(value) !== same(label) && unwanted.includes(same(value)));
  if (!old) return has ? saved : withItem(saved, field, yamlText(label));
  const edited = has
    ? withoutItem(saved, field, old)
    : splice(saved, field.at + old.at, old.length, old.quote + yamlText(label, old.quote) + old.quote);
  return withLabel(edited, label, same, unwanted);
}

interface Item {
  value: string;
  quote: string;
  /** Within what was typed, quotes included. */
  at: number;
  length: number;
}

const ITEM = /"((?:\\.|[^"\\])*)"|'((?:''|[^'])*)'|(?!-\s)[^\s,[\]](?:[^\n,[\]]*[^\s,[\]])?/g;

function itemsOf({ typed }: HeaderField): Item[] {
  return [...withoutComments(typed).matchAll(ITEM)].map(({ 0: all, 1: double, 2: single, index }) => ({
    value: double ?? single ?? all,
    quote: (double ?? single) === undefined ? "" : all.charAt(0),
    at: index,
    length: all.length,
  }));
}

function withItem(saved: string, field: HeaderField, item: string): string {
  const bare = withoutComments(field.typed);
  const last = itemsOf(field).at(-1);
  const end = field.at + (last ? last.at + last.length : bare.indexOf("[") + 1);
  const isEmpty = field.values.length === 0;
  if (/^\s*\[/.test(bare)) return splice(saved, end, 0, last ? `, ${item}` : item);
  const bullet = /\n *- +/.exec(bare);
  if (bullet) return splice(saved, field.at + bullet.index + 1, 0, `${bullet[0].slice(1)}${item}\n`);
  const start = Math.max(bare.search(/\S/), 0);
  const list = `[${isEmpty ? "" : `${bare.trim()}, `}${item}]`;
  return splice(saved, field.at + start, bare.trim().length, start > 0 ? list : ` ${list}`);
}

/** With its line, or with a comma beside it. */
function withoutItem(saved: string, field: HeaderField, { at, length }: Item): string {
  const [before, after] = [field.typed.slice(0, at), field.typed.slice(at + length)];
  const bullet = /\n *- +$/.exec(before)?.[0];
  const comma = /^ *, */.exec(after)?.[0];
  const [left, right] = bullet
    ? [bullet.length - 1, `${after}\n`.indexOf("\n") + 1]
    : [comma ? 0 : (/, *$/.exec(before)?.[0].length ?? 0), comma?.length ?? 0];
  return splice(saved, field.at + at - left, left + length + right, "");
}
