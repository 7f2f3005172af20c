// What `make agent-clean` finds of stacks.

import { existsSync } from "node:fs";
import { rm } from "node:fs/promises";
import type { Leftover } from "../leftovers.ts";
import type { Run } from "../run.ts";
import { engineShell } from "../sandboxes/container.ts";
import { cacheFolder } from "./cache.ts";
import { leftStacks, prefixOf } from "./engine.ts";

export async function deadStacks(run: Run): Promise<Leftover[]> {
  return (await leftStacks(run)).map((stack) => ({ kind: "stack", ...stack }));
}

/** The images that were built for services, and their downloads. Pulled images may be the user's too. */
export async function stackCaches(run: Run): Promise<Leftover[]> {
  const [sh, folder] = [engineShell(), cacheFolder(run)];
  const listed = await sh`docker images --format {{.Repository}}:{{.Tag}} ${`localhost/${prefixOf(run)}*`}`;
  const found = listed
    .split("\n")
    .filter(Boolean)
    .map((name): Leftover => ({ kind: "image", name, remove: () => sh.ok`docker rmi ${name}` }));
  if (existsSync(folder)) found.push({ kind: "cache", name: folder, remove: () => rm(folder, { recursive: true }) });
  return found;
}
