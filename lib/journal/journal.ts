// The append-only JSON Lines journal. Several processes may write it; each reads on from where it stopped.

import { appendFileSync, mkdirSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { readBytes } from "../bytes.ts";
import { redact } from "../config/secrets.ts";
import type { Event, Stored } from "../events.ts";
import { Failure } from "../failure.ts";
import { FRESH, type Progress } from "../progress.ts";
import { loadSnapshot, saveSnapshot } from "./snapshot.ts";
import { State } from "./state.ts";

const VERSION = 1;
/** A new snapshot is saved after this many bytes, which take a few milliseconds to fold. */
const SNAPSHOT_EVERY = 256 * 1024;
const PIECE_BYTES = 1024 * 1024;

export class Journal {
  /** They hear of each event that this process appends. */
  readonly listeners: ((event: Event, before: Progress) => void)[] = [];
  private state = new State();
  private offset = 0;
  private savedAt = 0;
  private torn = false;

  constructor(readonly path: string) {}

  get size(): number {
    return statSync(this.path, { throwIfNoEntry: false })?.size ?? 0;
  }

  read(): State {
    const { size } = this;
    if (size < this.offset) [this.state, this.offset, this.savedAt] = [new State(), 0, 0];
    const snapshot = this.offset === 0 && size >= SNAPSHOT_EVERY && loadSnapshot(this.path);
    if (snapshot) [this.state, this.offset, this.savedAt] = [snapshot.state, snapshot.offset, snapshot.offset];

    this.offset = this.scan(this.offset, (event) => this.state.apply(event), size);
    this.torn = this.offset < size;
    if (this.offset - this.savedAt >= SNAPSHOT_EVERY) {
      saveSnapshot(this.path, { state: this.state, offset: this.offset });
      this.savedAt = this.offset;
    }
    return this.state;
  }

  /** Visits the events between two offsets, and returns the offset after the last whole line. */
  scan(from: number, visit: (event: Stored) => void, to: number = this.size): number {
    let offset = from;
    // A piece at a time, however long it is. A line that one piece cuts short is read again with the next.
    for (let reach = from + PIECE_BYTES; reach - PIECE_BYTES < to; reach += PIECE_BYTES) {
      const bytes = readBytes(this.path, offset, Math.min(reach, to));
      let start = 0;
      for (let end = bytes.indexOf(10); end >= 0; end = bytes.indexOf(10, start)) {
        const event = this.parse(bytes.toString("utf8", start, end));
        if (event) visit(event);
        start = end + 1;
      }
      offset += start;
    }
    return offset;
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

  private parse(line: string): Stored | null {
    let event: Stored | null;
    try {
      event = line ? JSON.parse(line) : null;
    } catch {
      return null; // A line torn by a crash. What it recorded is found again from git.
    }
    if (event && event.v > VERSION)
      throw new Failure(`${this.path} was written by a newer Nightcrew; update this copy of the kit`);
    return event;
  }
}
