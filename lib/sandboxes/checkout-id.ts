// Tells this checkout's sandboxes from all others on a remote engine or in a cluster.

import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { digest } from "../digest.ts";
import { projectId } from "./backend.ts";

/** Each has an id of its own, so that trying a cluster does not rename what a local engine holds. */
type Place = "engine" | "cluster";

const folderOf = (gitDir: string, place: Place): string => join(gitDir, "nightcrew", "ids", place);

export function hasCheckoutId(gitDir: string, place: Place): boolean {
  return existsSync(folderOf(gitDir, place));
}

/**
 * Two machines often have the same path, user and even host name, so it is random, and made on first use. A copy of the
 * checkout has the same random name, but on another inode, or on another machine.
 */
export function checkoutId(gitDir: string, place: Place): string {
  const folder = folderOf(gitDir, place);
  mkdirSync(folder, { recursive: true });
  // A file manager may leave a file of its own here.
  const names = (): string[] => readdirSync(folder).filter((name) => !name.startsWith("."));
  if (names().length === 0) mkdirSync(join(folder, `${Date.now()}-${randomUUID()}`));
  // Of two processes that each made one, both take the first.
  const [name = ""] = names().sort();
  const machine = existsSync("/etc/machine-id") ? readFileSync("/etc/machine-id", "utf8") : "";
  return digest([name, statSync(join(folder, name)).ino, machine, projectId(gitDir)], 10);
}
