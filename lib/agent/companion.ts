// The optional TypeScript file beside an adapter. It runs on the host, and knows that CLI's provider and events.

import { existsSync } from "node:fs";
import { pathToFileURL } from "node:url";
import type { PlanWindow, Tokens } from "../events.ts";
import type { Route } from "../gateway/providers.ts";
import type { Trouble } from "../gateway/trouble.ts";
import type { Json } from "../gateway/wires.ts";
import type { Env } from "../shell.ts";
import { type Adapter, companionPath } from "./adapter.ts";

/** The file's exports. Each is optional. */
export interface Companion {
  /** One of the gateway's providers, or a function that tells which from the model. It may refuse the model. */
  provider?: string | ((model: string) => string);
  subscription?: Subscription;
  /** Names the vendor's login that the kit will not use, and why. Shown when there is no credential. */
  refusedLogin?: string;
  /** Makes a reader for one pass. It is given each line of stdout that is a JSON object. */
  reader?(): (event: Json) => Reading | undefined;
}

/** A vendor's documented headless login. Its token enters the sandbox, in agent passes only. */
export interface Subscription {
  variable: string;
  /** How a user gets one, in a few words. */
  how: string;
  hosts: string[];
  /** Why this token must not enter a sandbox, if it must not. */
  problem?(token: string): string | undefined;
  /** For a CLI that can keep its subscription behind an endpoint of the user's. Otherwise such an endpoint wins. */
  relay?: { accepts(route: Route): boolean; env(url: string): Env };
}

export interface Reading {
  /** For the readable log: what the agent said, ran or was told. */
  text?: string;
  /** How much of the plan is used, where the CLI says. */
  plan?: PlanWindow;
  /** The next two count only for a subscription, whose calls the gateway cannot see. Tokens are totals so far, by model. */
  usage?: Record<string, Tokens>;
  trouble?: Trouble;
}

export async function companionOf(adapter: Adapter): Promise<Companion> {
  const path = companionPath(adapter);
  return path !== adapter.path && existsSync(path) ? import(pathToFileURL(path).href) : {};
}
