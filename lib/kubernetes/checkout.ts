// Tells this checkout's pods from all others in a shared namespace.

import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { digest } from "../digest.ts";
import type { Repo } from "../git/repo.ts";
import { projectId } from "../sandboxes/backend.ts";

/**
 * Two machines often have the same path, user and even host name, so it is random. A copy of the checkout has the same
 * random name, but on another inode, or on another machine.
 */
export function checkoutId({ state, gitDir }: Repo): string {
  const folder = join(state, "kubernetes/id");
  mkdirSync(folder, { recursive: true });
  if (readdirSync(folder).length === 0) mkdirSync(join(folder, `${Date.now()}-${randomUUID()}`));
  // Of two processes that each made one, both take the first.
  const [name = ""] = readdirSync(folder).sort();
  const machine = existsSync("/etc/machine-id") ? readFileSync("/etc/machine-id", "utf8") : "";
  return digest([name, statSync(join(folder, name)).ino, machine, projectId(gitDir)], 12);
}
