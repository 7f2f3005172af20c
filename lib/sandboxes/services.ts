// All that the rest of the kit knows of stacks. lib/stacks/ is loaded only when AGENT_COMPOSE is set.

import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Repo } from "../git/repo.ts";
import { isAlive } from "../lock.ts";

export interface Port {
  service: string;
  /** The service's own port. */
  port: number;
  /** Where it is published, on the host's loopback. */
  url: string;
}

export interface LiveStack {
  /** The name of the sandbox that it serves. */
  name: string;
  /** A ticket's stacks are those with `branchOf(ticket)`. */
  branch: string;
  /** What a gate run's stack is judging. */
  tickets: string[];
  services: string[];
  ports: Port[];
}

export function stacksFolder({ state }: Pick<Repo, "state">): string {
  return join(state, "stacks");
}

/** It reads a few small files, and asks no engine. */
export function liveStacks(repo: Pick<Repo, "state">): LiveStack[] {
  const folder = stacksFolder(repo);
  const names = existsSync(folder) ? readdirSync(folder) : [];
  return names
    .filter((name) => isAlive(name.replace(/-\d+$/, "")))
    .flatMap((name) => {
      try {
        return JSON.parse(readFileSync(join(folder, name, "stack.json"), "utf8"));
      } catch {
        // It is starting, or has just gone.
        return [];
      }
    });
}
