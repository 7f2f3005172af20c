// All that the rest of the kit knows of stacks. lib/stacks/ is loaded only when AGENT_COMPOSE is set.

import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Red } from "../events.ts";
import type { Repo } from "../git/repo.ts";
import { isAlive } from "../lock.ts";
import { slugOf } from "../trackers/ticket.ts";
import type { Backend } from "./backend.ts";
import type { Sandbox } from "./sandbox.ts";
import type { Checkout } from "./workspace.ts";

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
  /** By service. */
  logs: Record<string, string>;
}

/** Its calls come in this order. Disposing of it disposes of its sandbox too. */
export interface Stack extends AsyncDisposable {
  services: string[];
  ports: Port[];
  /** Starts a sandbox on the stack's network. */
  backend: Backend;
  join(sandbox: Sandbox): Promise<void>;
  copyEnvFiles(): Promise<void>;
  /** Returns why the services did not start, if they did not. */
  start(): Promise<Red | undefined>;
}

/** It begins with the ticket, if there is just one, so that the log can be found once the stack has gone. */
export function serviceLogName({ branch, gating }: Pick<Checkout, "branch" | "gating">, service: string): string {
  const [id, another] = gating ?? [];
  return `${id && !another ? slugOf({ id }) : branch.replace(/.*\//, "")}-service.${service}`;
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
