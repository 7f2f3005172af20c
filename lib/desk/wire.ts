// What passes over a desk's socket: one request for each connection, as lines of JSON. Bytes are in base64.

import type { Socket } from "node:net";
import { createInterface } from "node:readline";

export interface Size {
  columns: number;
  rows: number;
}

export interface TerminalOptions {
  /** The runtime's own interactive CLI, in place of a shell. */
  agent?: boolean;
  /** Without a size there is no terminal, only pipes. */
  size?: Size;
}

export type Request = ({ want: "terminal" } & TerminalOptions) | { want: "up" | "rebuild" | "down"; discard?: boolean };

export interface Input {
  stdin?: string;
  end?: true;
  size?: Size;
  hangUp?: true;
}

/** The last answer has a `code` or an `error`. */
export interface Answer {
  stdout?: string;
  stderr?: string;
  note?: string;
  code?: number;
  error?: string;
}

export function send(socket: Socket, message: Request | Input | Answer, sent?: () => void): void {
  socket.write(`${JSON.stringify(message)}\n`, () => sent?.());
}

export function receive<Message>(socket: Socket, hear: (message: Message) => void): void {
  createInterface({ input: socket })
    .on("error", () => {})
    .on("line", (line) => {
      try {
        hear(JSON.parse(line));
      } catch {
        socket.destroy();
      }
    });
}
