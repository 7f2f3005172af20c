// A pass's two logs: what the agent said and ran, and beside it the CLI's raw events.

import { parseJson } from "../gateway/wires.ts";
import { Log } from "../log.ts";
import { plain } from "../terminal.ts";
import type { Companion, Reading } from "./companion.ts";

export class Transcript implements Disposable {
  private readonly readable: Log;
  private readonly raw?: Log;
  private readonly read?: (event: unknown) => Reading | undefined;

  constructor(
    path: string,
    { reader }: Companion,
    private readonly heard: (reading: Reading) => void,
  ) {
    this.readable = new Log(path);
    this.read = reader?.();
    if (reader) this.raw = new Log(path.replace(/\.log$/, ".jsonl"));
  }

  stdout(lines: string): void {
    (this.raw ?? this.readable).write(lines);
    if (!this.read) return;
    for (const [line] of lines.matchAll(/(?<=^|\n)\{[^\n]*/g)) {
      const reading = this.reading(line);
      if (reading?.text) this.readable.write(`${plain(reading.text).trimEnd()}\n`);
      if (reading) this.heard(reading);
    }
  }

  stderr(lines: string): void {
    this.readable.write(lines);
  }

  [Symbol.dispose](): void {
    this.readable[Symbol.dispose]();
    this.raw?.[Symbol.dispose]();
  }

  private reading(line: string): Reading | undefined {
    try {
      return this.read?.(parseJson(line));
    } catch {
      return undefined; // An event of a shape that the reader does not expect is still in the raw log.
    }
  }
}

/** For readers: a tool's call and its result, in one style for every runtime. */
export function ran(tool: string, input: unknown): string {
  const { command, cmd } = (input ?? {}) as Record<string, unknown>;
  return typeof (command ?? cmd) === "string"
    ? `$ ${command ?? cmd}`
    : `> ${tool} ${cut(JSON.stringify(input) ?? "", 300)}`;
}

export function got(output: unknown): string {
  return cut(typeof output === "string" ? output.trim() : (JSON.stringify(output) ?? ""), 2000).replace(
    /^(?=.)/gm,
    "  ",
  );
}

function cut(text: string, limit: number): string {
  // Redacted first, or a secret at the cut would be left in part.
  return text.length > limit ? `${plain(text).slice(0, limit)} [...]` : text;
}
