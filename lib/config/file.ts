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

const QUOTED = String.raw`'[^']*'|"(?:\\"|[^"])*"`;
const ENTRY = new RegExp(
  String.raw`[^\S\n]*(?:export +)?([\w.-]+)[^\S\n]*=[^\S\n]*(?:(${QUOTED})[^\S\n]*(?:#[^\n]*)?|([^\n]*))(?:\n|$)`,
  "y",
);
const SKIPPED = /[^\S\n]*(?:#[^\n]*)?(?:\n|$)/y;

export function readEntries(path: string, name: string, isCommand: (key: string) => boolean): Entry[] {
  if (!existsSync(path)) return [];
  const text = readFile(path, name);
  const entries: Entry[] = [];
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
    const earlier = entries.find((entry) => entry.key === key);
    if (earlier) throw new Failure(`${where}: ${key} is already set at ${earlier.where}; keep one of them`);
    const problem = quoted ? quotedProblem(quoted) : bareProblem(bare, isCommand(key));
    if (problem) throw new Failure(`${where}: ${key} ${problem}`);
    // An unquoted command goes to the shell whole. The shell knows which # starts a comment.
    const value = !quoted && isCommand(key) ? bare.replace(/^#.*/, "").trim() : parse(`V=${quoted ?? bare}`).V;
    entries.push({ key, value: value ?? "", where });
  }
  return entries;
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
}

function bareProblem(bare: string, isCommand: boolean): string | undefined {
  const unquoted = bare.replace(new RegExp(String.raw`\\.|${QUOTED}`, "g"), "x").replace(/(^|\s)#(\s.*|$)/, "");
  if (/^[“”‘’]/.test(bare)) return "starts with a curly quote; use a straight one";
  if (/^["']/.test(unquoted)) return "has a quote that is never closed";
  if (/\\\s*$/.test(unquoted)) return "ends in a backslash; put quotes around a value of several lines";
  if (isCommand ? /(^|[\s;&|(])#/.test(unquoted) : /\S#/.test(unquoted)) {
    return "would be cut short at #; quote that part, or put a space after the # of a comment";
  }
}
