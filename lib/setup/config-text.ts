// Adds to the text of an agent.config. Whatever is there stays, with its line ends.

import { existsSync } from "node:fs";
import { join } from "node:path";
import { isCommand } from "../config/config.ts";
import { readEntries } from "../config/file.ts";
import { kitFile } from "../kit.ts";
import { normalized, readTextFile } from "../text-file.ts";

/** The kit's own commented file, less the settings with which the kit works on itself. */
function blankConfig(): string {
  return normalized(kitFile("agent.config"))
    .replace(/^# These are the kit's own.*\n/m, "")
    .replace(/(^GATE_.*\n)+/m, "#GATE_TEST=\n")
    .replace(/^(AGENT_\w+=).*/gm, "#$1");
}

export function configText(root: string): string {
  const path = join(root, "agent.config");
  return existsSync(path) ? readTextFile(path) : blankConfig();
}

/** What these files set, even to nothing. It throws where one cannot be read. */
export function settingsIn(root: string, ...names: string[]): Map<string, string> {
  const entries = names.flatMap((name) => readEntries(join(root, name), name, isCommand));
  return new Map(entries.map(({ key, value }) => [key, value]));
}

/** Each setting goes under its commented example, and gates go at the end, after the user's, if there are any. */
export function withSettings(text: string, settings: Record<string, string>): string {
  const eol = text.includes("\r\n") ? "\r\n" : "\n";
  const hasGates = /^\s*(export\s+)?GATE_/im.test(text);
  const lines = text.split(/(?<=\n)/).filter(Boolean);
  const added = lines.map(() => "");
  let atEnd = "";
  for (const [key, value] of Object.entries(settings)) {
    const isGate = key.startsWith("GATE_");
    const example = isGate ? "#GATE_TEST=" : `#${key}=`;
    const at = isGate && hasGates ? -1 : lines.findIndex((line) => line.startsWith(example) && line.endsWith("\n"));
    if (at < 0) atEnd += `${key}=${value}${eol}`;
    else added[at] += `${key}=${value}${eol}`;
  }
  const filled = lines.map((line, i) => line + added[i]).join("");
  return filled + (atEnd && /[^\n\uFEFF]$/.test(filled) ? eol : "") + atEnd;
}

/** Sets a key that has no value, in place of its empty line or its commented example, or else at the end. */
export function withValue(text: string, key: string, value: string): string {
  const line = `${key}=${value}`;
  const slots = [new RegExp(`\\b${key}[ \\t]*=(?<=^[^#\\r\\n]*).*`, "im"), new RegExp(`^#${key}=$`, "m")];
  const slot = slots.find((it) => it.test(text));
  return slot ? text.replace(slot, () => line) : withSettings(text, { [key]: value });
}

/** Adds to the front of a value, where no `cd` or comment of the user's can affect it. Nothing, if it is in quotes. */
export function withExtended(text: string, key: string, value: string, more: string): string | undefined {
  const line = new RegExp(`^(\\uFEFF?[ \\t]*(?:export[ \\t]+)?${key}[ \\t]*=[ \\t]*)(.*)`, "im");
  const [, start, rest] = line.exec(text) ?? [];
  if (!(value ? rest?.startsWith(value) : rest === "")) return undefined;
  return text.replace(line, () => start + more + rest);
}
