// The errors that the kit expects. Anything else is a bug, and is shown with its stack under DEBUG.

import { clock } from "./clock.ts";

/** Something that the user can put right. The message is one line: the cause, then what to do. */
export class Failure extends Error {
  constructor(
    message: string,
    readonly exitCode: number = 1,
  ) {
    super(message);
  }
}

/** Every ticket would fail in the same way until a person acts, so the run ends. */
export class Fatal extends Failure {}

/** The engine or the model's provider is down. No ticket is to blame, and the whole queue backs off. */
export class Outage extends Failure {}

/** No agent may start before `until`. A `lasting` limit has come back many times in a row. */
export class Paused extends Outage {
  constructor(
    reason: string,
    readonly until: number,
    readonly kind: "limit" | "lasting" | "cap",
  ) {
    super(`${reason}; agents wait until ${clock(until)}`);
  }
}

/** One ticket cannot go on until something of the user's changes. It is tried again, at no cost. */
export class Waiting extends Failure {
  constructor(message: string) {
    super(message, 2);
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function lastLine(text: string): string {
  return text.trim().split("\n").at(-1)?.trim() ?? "";
}
