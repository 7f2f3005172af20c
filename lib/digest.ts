import { hash } from "node:crypto";

/** A short name for any JSON value, for cache keys and file names. */
export function digest(value: unknown, length: number = 16): string {
  return hash("sha256", JSON.stringify(value)).slice(0, length);
}
