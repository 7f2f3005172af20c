// One piece of a log. The page never gets more at once, so the size of the log does not matter.

import { statSync } from "node:fs";
import { basename, join } from "node:path";
import { readBytes } from "../../lib/bytes.ts";
import { Failure } from "../../lib/failure.ts";
import { plain } from "../../lib/terminal.ts";
import type { Part, Piece } from "./protocol.ts";

const PIECE_BYTES = 64 * 1024;

export function readPiece(state: string, { name, after = 0, before = Infinity, isLive }: Part): Piece {
  const path = join(state, "logs", basename(name));
  const size = statSync(path, { throwIfNoEntry: false })?.size;
  if (size === undefined && !isLive) throw new Failure("there is no such log; logs are kept for 30 days");
  const end = Math.min(size ?? 0, before);
  const start = Math.max(after <= end ? after : 0, end - PIECE_BYTES);
  if (start === end) return { from: end, to: end, text: "" };

  // Whole lines, unless one is longer than a piece. The kit redacts a log as it writes it.
  const bytes = readBytes(path, start, end);
  const first = start === after || start === 0 ? 0 : bytes.subarray(0, -1).indexOf(10) + 1;
  const lines = bytes.lastIndexOf(10) + 1;
  const last = isLive && (lines > 0 || bytes.length < PIECE_BYTES) ? lines : bytes.length;
  return { from: start + first, to: start + last, text: plain(bytes.toString("utf8", first, last)) };
}
