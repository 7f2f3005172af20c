// Reads a dotenv file strictly. dotenv skips a line that it cannot read and cuts a value at #, both in silence.

import { existsSync } from "node:fs";
import { parse } from "dotenv";
import { Failure, messageOf } from "../failure.ts";
import { normalized, readTextFile } from "../text-file.ts";

export interface Entry {
  key: string;
  value: string;
  /** "agent.config:7", for messages. */
  where: string;
}

const QUOTED = /'[^']*'|"(?:\\"|[^"])*"|`[^`]*`/.source;
const ENTRY = new RegExp(
  String.raw`[^\S\n]*(?:export[ \t]+)?([\w.-]+)[^\S\n]*=[^\S\n]*(?:(${QUOTED})(?:[^\S\n]+(?:#[^\n]*)?)?|([^\n]*))(?:\n|$)`,
  "y",
);
const ESCAPED_OR_QUOTED = /\\.|'[^']*'|"(?:\\.|[^"\\])*(?:"|\\?$)/gs;
const SKIPPED = /[^\S\n]*(?:#[^\n]*)?(?:\n|$)/y;

export function readEntries(path: string, name: string, isCommand: (key: string) => boolean): Entry[] {
  if (!existsSync(path)) return [];
  const text = readFile(path, name);
  const entries = new Map<string, Entry>();
  for (let at = 0, line = 1; at < text.length; ) {
    const where = `${name}:${line}`;
    SKIPPED.lastIndex = ENTRY.lastIndex = at;
    const match = SKIPPED.exec(text) ?? ENTRY.exec(text);
    if (!match) throw new Failure(`${where}: expected KEY=value, or a comment that starts with #`);
    const [whole, typedKey, quoted, bare = ""] = match;
    at += whole.length;
    line += whole.split("\n").length - 1;
    if (!typedKey) continue;

    const key = typedKey.toUpperCase();
    const earlier = entries.get(key);
    if (earlier) throw new Failure(`${where}: ${key} is already set at ${earlier.where}; keep one of them`);
    const problem = quoted ? quotedProblem(quoted) : bareProblem(bare, isCommand(key));
    if (problem) throw new Failure(`${where}: ${key} ${problem}`);
    // An unquoted command goes to the shell whole. The shell knows which # starts a comment.
    const end = isCommand(key) && !bare.startsWith("#") ? undefined : withoutComment(bare).length;
    const value = quoted ? (parse(`V=${quoted}`).V ?? "") : bare.slice(0, end).trim();
    // Of a command's several lines, the shell would let only the last one fail it.
    const isScript = isCommand(key) && value.trim().includes("\n");
    entries.set(key, { key, value: isScript ? `set -e\n${value}` : value, where });
  }
  return [...entries.values()];
}

function readFile(path: string, name: string): string {
  try {
    return normalized(readTextFile(path));
  } catch (error) {
    throw new Failure(`${name}: ${messageOf(error)}`);
  }
}

function quotedProblem(quoted: string): string | undefined {
  if (quoted.startsWith('"') && quoted.includes('\\"')) return 'has \\" inside quotes; leave out the outer quotes';
  if (/\n(AGENT|GATE)_\w+ *=/i.test(quoted)) return "has a quote that runs on over the next setting; close it";
}

function bareProblem(bare: string, isCommand: boolean): string | undefined {
  if (/^[“”‘’]/.test(bare)) return "starts with a curly quote; use a straight one";
  const code = withoutComment(bare);
  if (/^["']/.test(code)) return "has a quote that is never closed";
  if (isCommand && code.trim().includes("\u00a0")) return "has a no-break space; type a plain one";
  if (code.trimEnd().endsWith("\\")) return "ends in a backslash; put quotes around a value of several lines";
  // In a command, only "# " is taken for a comment: `grep #todo` is more likely a mistake.
  const isCut = isCommand ? /[;&|(]#/.test(code) || /^#\S/.test(bare.slice(code.length)) : code.includes("#");
  if (isCut) return "would be cut short at #; quote that part, or put spaces around the # of a comment";
}

/** The value up to its comment, with what is quoted or escaped turned into as many x's. */
function withoutComment(bare: string): string {
  const masked = bare.replace(ESCAPED_OR_QUOTED, (part) =>
    /^(\\|'|".*"$)/s.test(part) ? "x".repeat(part.length) : part,
  );
  return masked.slice(0, /(?<=^|\s)#/.exec(masked)?.index);
}
