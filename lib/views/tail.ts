// Reads a growing log a piece at a time, so that its size does not matter.

import { readBytes, sizeOf } from "../bytes.ts";
import { inLines } from "../log.ts";
import { oneLine, plain } from "../terminal.ts";

const PIECE_BYTES = 64 * 1024;

export class Tail {
  private offset: number;
  /** It began in the middle of a line, and perhaps of a secret. */
  private isMidLine: boolean;
  private hasBegun = false;
  private text = "";
  private readonly lines = inLines((lines) => {
    this.text += this.isMidLine ? lines.slice(lines.indexOf("\n") + 1) : lines;
    this.isMidLine = false;
  });

  /** Each line is prefixed with `label`. Of what the log already holds, only the `last` bytes are shown. */
  constructor(
    readonly path: string,
    private readonly label: string,
    last: number = Infinity,
  ) {
    this.offset = Math.max(0, sizeOf(path) - last);
    this.isMidLine = this.offset > 0;
  }

  /** Yields what is new, as inert text. With `isLast`, that includes a line that has no end. */
  *read(isLast: boolean): Iterable<string> {
    const size = sizeOf(this.path);
    // Each start of the launcher empties its log.
    if (size < this.offset) this.offset = 0;
    while (this.offset < size) {
      const end = Math.min(size, this.offset + PIECE_BYTES);
      this.lines.write(readBytes(this.path, this.offset, end));
      this.offset = end;
      yield* this.take();
    }
    if (isLast && size > 0 && readBytes(this.path, size - 1, size)[0] !== 10) this.lines.write("\n");
    yield* this.take();
  }

  private *take(): Iterable<string> {
    if (!this.text) return;
    const prefix = `[${oneLine(this.label, 60)}] `;
    const lines = plain(`${this.hasBegun ? "" : `--- ${this.path}\n`}${this.text.slice(0, -1)}`).split("\n");
    [this.text, this.hasBegun] = ["", true];
    yield lines.map((line) => `${prefix}${line}\n`).join("");
  }
}
