// Front matter as people type it. Every value is text, so `id: 012` is never read as a number.

import { createRequire } from "node:module";
import { Failure, messageOf } from "../failure.ts";
import { MAX_ALIASES, OverLimit, yamlDocument } from "../yaml.ts";

/** A top-level key, and all that was typed from its colon to the next key. */
interface Entry {
  key: string;
  typed: string;
  /** Where `typed` starts in the file. */
  at: number;
}

export interface HeaderField extends Entry {
  values: string[];
}

export interface Header {
  fields: HeaderField[];
  /** Where its first line starts, and how far its keys are indented. */
  at: number;
  indent: string;
}

export const BLOCKER_KEY = /^(blocked(by|on)|blockers?|depends(on)?|dependencies)$/;

const MAX_BYTES = 64 * 1024;
const MAX_LINES = 2000;
/** A character that Unicode keeps for a program's own use. In front of # or @, it makes YAML read them as text. */
const SHIELD = "\ufdd0";
/** A comment, or a quoted value, in which a # starts none. */
const COMMENT = /(?<=\s)#.*|(?<=^|[\s[,])(?:"(?:\\.|[^"\\\n])*"|'(?:''|[^'\n])*')/g;
const PLAIN = /^(?:[\p{L}\p{N}_](?:[^\p{C}\p{Zl}\p{Zp}#:[\]{}]|:(?=[\w/]))*|@[\w.-]+|)$/u;
const QUOTED = /^("(\\.|[^"\\])*("|\\?$)|'(''|[^'])*('|$))\s*(#.*)?$/;

// gray-matter is slow to load, and many tickets have no front matter.
const load = createRequire(import.meta.url);

/** `Blocked by`, `blocked-by` and `blockedBy` are one key. */
export function fieldKey(key: string): string {
  return key.toLowerCase().replace(/[\s_"'-]/g, "");
}

/** `text` has LF line ends and no BOM. */
export function readFrontMatter(text: string): { header?: Header; body: string } {
  const trimmed = text.trimStart();
  const [opening] = /^(---(?!-)|\+\+\+)[^\n]*/.exec(trimmed) ?? [];
  if (!opening) return { body: text };
  // gray-matter would run `---js` as code.
  if (!/^---\s*(ya?ml)?$/i.test(opening.trimEnd()))
    throw new Failure(`the front matter opens with ${opening.slice(0, 20).trim()}; only YAML is read, so use ---`);
  const end = trimmed.indexOf("\n---");
  if (end < 0) throw new Failure("the front matter is never closed; end it with a line of ---");
  if (end > MAX_BYTES) throw new Failure("the front matter is larger than the limit of 64 KB");
  // gray-matter goes over a run of blank lines once for each of them.
  if (trimmed.slice(0, end).split("\n").length > MAX_LINES + 1)
    throw new Failure(`the front matter is longer than the limit of ${MAX_LINES} lines`);
  const matter: typeof import("gray-matter") = load("gray-matter");
  // Passing options also keeps gray-matter from its cache, which returns broken YAML as empty the second time.
  const parts = matter(`---${trimmed.slice(opening.length)}`, { engines: { yaml: () => ({}) } });

  const at = text.length - trimmed.length + opening.length + 1;
  const { entries, indent } = splitEntries(text, parts.matter.slice(1), at);
  const plain = entries.map(plainValues);
  const parsed = plain.includes(undefined) ? parseYaml(text, entries, indent) : plain;
  const fields = entries.map((entry, i) => ({
    ...entry,
    values: (parsed[i] ?? []).map((item) => item.trim()).filter((item) => !/^(~|null|)$/.test(item)),
  }));
  return { header: { fields, at, indent }, body: parts.content };
}

export function valuesOf(header: Header | undefined, key: string): string[] {
  const [field, again] = header?.fields.filter((it) => it.key === key) ?? [];
  if (again) throw new Failure(`the front matter sets ${key} twice; keep one of them`);
  return field?.values ?? [];
}

/** The same columns, with comments as spaces. */
export function withoutComments(typed: string): string {
  return typed.replace(COMMENT, (part) => (part.startsWith("#") ? " ".repeat(part.length) : part));
}

/** The part of a field that holds its first value, less any quotes, brackets and comment. */
export function valueSpan({ typed, at, values: [value] }: HeaderField): { at: number; length: number } {
  const bare = withoutComments(typed);
  if (value && bare.includes(value)) return { at: at + bare.indexOf(value), length: value.length };
  return { at: at + (bare.trim() ? bare.search(/\S/) : 0), length: bare.trim().length };
}

function splitEntries(text: string, source: string, start: number): { entries: Entry[]; indent: string } {
  const entries: Entry[] = [];
  let indent: string | undefined;
  let at = start;
  for (const line of source.split("\n")) {
    const [head, margin, key = ""] = /^( *)([^\s#:[{-][^:]*):/.exec(line) ?? [];
    const last = entries.at(-1);
    indent ??= margin;
    if (head && margin === indent)
      entries.push({ key: fieldKey(key), typed: line.slice(head.length), at: at + head.length });
    else if (last) last.typed += `\n${line}`;
    else if (!/^\s*(#|$)/.test(line)) throw invalid(text, at, "it must be `key: value` lines");
    at += line.length + 1;
  }
  return { entries, indent: indent ?? "" };
}

/** What tools write: simple values, alone, in a list of either style, or folded over lines. */
function plainValues({ key, typed }: Entry): string[] | undefined {
  const [first = "", ...rest] = typed.trimEnd().split("\n");
  const value = first.trimEnd().replace(/^ +/, "");
  if (rest.length === 0) {
    const isList = key !== "title" && value.startsWith("[") && value.endsWith("]");
    return plainItems(isList ? value.slice(1, -1).split(",") : [value]);
  }
  const margin = /^ *(- )?/.exec(rest[0] ?? "")?.[0] ?? "";
  const lines = rest.map((line) => line.slice(margin.length));
  if (!margin || !rest.every((line, i) => line.startsWith(margin) && /^\S/.test(lines[i] ?? ""))) return undefined;
  if (margin.endsWith("- ")) return value ? undefined : plainItems(lines);
  return value === ">-" ? [lines.join(" ")] : undefined;
}

function plainItems(typed: string[]): string[] | undefined {
  const items = typed.map((item) => {
    const value = item.trim();
    if (/^'[^']*(''[^']*)*'$/.test(value)) return value.slice(1, -1).replaceAll("''", "'");
    return /^"[^"\\]*"$/.test(value) ? value.slice(1, -1) : PLAIN.test(value) ? value : undefined;
  });
  return items.every((item) => item !== undefined) ? items : undefined;
}

function parseYaml(text: string, entries: Entry[], indent: string): string[][] {
  const source = entries.map((entry, i) => `${indent}${i}: ${forgiving(entry)}\n`).join("");
  let before = "";
  try {
    const document = yamlDocument(source, { schema: "failsafe", uniqueKeys: false });
    const [error] = document.errors;
    before = source.slice(0, error?.pos[0] ?? 0).trimEnd();
    if (error) throw error;
    const data = document.toJS({ maxAliasCount: MAX_ALIASES, mapAsMap: true });
    return entries.map((_, i) => [data.get(String(i)) ?? []].flat().map((item) => asText(item).replaceAll(SHIELD, "")));
  } catch (error) {
    if (error instanceof OverLimit) throw new Failure(`the front matter ${error.message}`);
    throw invalid(text, entries[0]?.at ?? 0, messageOf(error), before);
  }
}

/** YAML takes the blocker `- 3: the parser` for a map. */
function asText(value: unknown): string {
  if (value instanceof Map) return [...value].map((pair) => pair.join(": ")).join(", ");
  return String(value ?? "");
}

/** Quotes what people leave bare, and YAML would reject or cut short: `title: Fix: #3`, `blocked_by: #1`, `[@me]`. */
function forgiving({ key, typed }: Entry): string {
  // "# " still starts a comment, unless only a number follows.
  if (BLOCKER_KEY.test(key) || key === "id")
    return typed.replace(/(?<=^|[\s,[])#(?=[^\s#]| \d+ *(?:$|[\n,\]]))/g, `${SHIELD}#`);
  const [first = "", ...rest] = typed.split("\n");
  const line = first.trim();
  const value = line.replace(/(^|\s)#(\s.*)?$/, "").trim();
  const isYaml = QUOTED.test(line) || /^([|>][-+\d]*)?$/.test(value) || rest.some((more) => /^\s*[^\s#]/.test(more));
  if (!isYaml && (key === "title" || /^[@`]|^[^[{&!].*:(\s|$)/.test(value)))
    return [JSON.stringify(value), ...rest].join("\n");
  return typed.replace(/(?<=[[,-] ?)@[\w.-]+(?= *($|[\n,\]]))/g, `${SHIELD}$&`);
}

function invalid(text: string, at: number, why: string, further: string = ""): Failure {
  const line = (text.slice(0, at) + further).split("\n").length;
  return new Failure(`the front matter is not valid YAML near line ${line}: ${why}`);
}
