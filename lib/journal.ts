// The append-only JSON Lines journal. Several processes may write it; each reads on from where it stopped.

import { appendFileSync, closeSync, mkdirSync, openSync, readSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { redact } from "./config/secrets.ts";
import type { Event, Stored } from "./events.ts";
import { Failure } from "./failure.ts";
import { FRESH, type Progress } from "./progress.ts";
import { State } from "./state.ts";

const VERSION = 1;

export class Journal {
  /** They hear of each event that this process appends. */
  readonly listeners: ((event: Event, before: Progress) => void)[] = [];
  private state = new State();
  private offset = 0;
  private torn = false;

  constructor(readonly path: string) {}

  read(): State {
    const size = statSync(this.path, { throwIfNoEntry: false })?.size ?? 0;
    if (size < this.offset) [this.state, this.offset] = [new State(), 0];
    this.torn = false;
    if (size === this.offset) return this.state;

    const bytes = Buffer.allocUnsafe(size - this.offset);
    const file = openSync(this.path, "r");
    readSync(file, bytes, 0, bytes.length, this.offset);
    closeSync(file);
    const whole = bytes.lastIndexOf("\n") + 1;
    for (const line of bytes.toString("utf8", 0, whole).split("\n")) this.applyLine(line);
    this.offset += whole;
    this.torn = whole < bytes.length;
    return this.state;
  }

  progress(ticket: { id: string }): Progress {
    return this.read().tickets.get(ticket.id) ?? FRESH;
  }

  append(event: Event): void {
    const before = this.progress({ id: "ticket" in event ? event.ticket : "" });
    const stored = { v: VERSION, at: new Date().toISOString(), ...event };
    const line = JSON.stringify(stored, (_, value) => (typeof value === "string" ? redact(value) : value));
    mkdirSync(dirname(this.path), { recursive: true });
    appendFileSync(this.path, `${this.torn ? "\n" : ""}${line}\n`);
    for (const listener of this.listeners) listener(event, before);
  }

  private applyLine(line: string): void {
    let event: Stored | null;
    try {
      event = line ? JSON.parse(line) : null;
    } catch {
      return; // A line torn by a crash. What it recorded is found again from git.
    }
    if (event && event.v > VERSION)
      throw new Failure(`${this.path} was written by a newer Nightcrew; update this copy of the kit`);
    if (event) this.state.apply(event);
  }
}
