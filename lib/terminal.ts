// Results go to stdout and progress to stderr. Both carry text from tickets and agents, so both are made inert.

import { isatty } from "node:tty";
import { stripVTControlCharacters } from "node:util";
import { redact } from "./config/secrets.ts";

const UNSAFE = /[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]/gu;

/** Text with no secret, escape sequence, control character or direction override. Lines and tabs stay. */
export function plain(text: string): string {
  return redact(stripVTControlCharacters(text).replace(UNSAFE, ""));
}

export function oneLine(text: string, limit: number = 400): string {
  const line = plain(text).replace(/\s+/g, " ").trim();
  return line.length > limit ? `${line.slice(0, limit - 3)}...` : line;
}

export function print(text: string): void {
  process.stdout.write(`${plain(text)}\n`);
}

/** When make is a window's own command, as in tmux, closing the window sends this process no signal. */
export function hasLostTerminal(): boolean {
  return Boolean(process.stdout.isTTY) && !isatty(process.stdout.fd);
}

export function printJson(value: unknown): void {
  const json = JSON.stringify(value, (_, item) => (typeof item === "string" ? redact(item) : item), 2);
  // JSON escapes only the first 32 control characters.
  const escaped = json.replace(UNSAFE, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`);
  process.stdout.write(`${escaped}\n`);
}

export function say(message: string, ticket?: { id: string }): void {
  const time = new Date().toTimeString().slice(0, 8);
  process.stderr.write(`${time} ${oneLine(ticket ? `[${ticket.id}] ${message}` : message, 1000)}\n`);
}

/** Rows as aligned columns. The last cell of a row is not padded. */
export function table(rows: string[][], indent: string = ""): string {
  const widths: number[] = [];
  for (const row of rows) {
    for (const [i, cell] of row.slice(0, -1).entries()) widths[i] = Math.max(widths[i] ?? 0, cell.length);
  }
  const pad = (row: string[]): string => row.map((cell, i) => cell.padEnd(widths[i] ?? 0)).join("  ");
  return rows.map((row) => indent + pad(row).trimEnd()).join("\n");
}

export function count(n: number, noun: string): string {
  return `${n} ${noun}${n === 1 ? "" : "s"}`;
}

/** The first few of a list that may be very long. */
export function some(items: string[], limit: number = 5): string {
  const more = items.length > limit ? ` and ${items.length - limit} more` : "";
  return items.slice(0, limit).join(", ") + more;
}
