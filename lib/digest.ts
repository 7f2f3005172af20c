import { createHash } from "node:crypto";

/** A short name for any JSON value, for cache keys and file names. */
export function digest(value: unknown, length: number = 16): string {
  return createHash("sha256").update(JSON.stringify(value)).digest("hex").slice(0, length);
}
