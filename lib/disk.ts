// A full disk is nobody's fault, so what fails on one is waited out and no work is given up.

import { statfsSync } from "node:fs";
import { Outage } from "./failure.ts";

const MIN_FREE_BYTES = 16 * 1024 ** 2;

export function isNearlyFull(folder: string): boolean {
  const { bavail, bsize, blocks } = statfsSync(folder);
  // Some network file systems give no sizes at all.
  return blocks > 0 && bavail * bsize < MIN_FREE_BYTES;
}

export function checkDisks(...folders: (string | undefined)[]): void {
  const full = folders.find((folder) => folder && isNearlyFull(folder));
  if (full) throw new Outage(`the disk that holds ${full} is full`);
}

export function isNoSpace(error: unknown): boolean {
  return ["ENOSPC", "EDQUOT"].includes(Object(error).code);
}

/** For a write of Node's own that met a full disk. Any other error stays as it is. */
export function asOutage(error: unknown): unknown {
  return isNoSpace(error) ? new Outage("the disk is full") : error;
}
