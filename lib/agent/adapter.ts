// Finds the adapter and the model for a pass. agents/custom.sh describes what an adapter is.

import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import type { Config } from "../config/config.ts";
import { STEPS, type Step } from "../config/schema.ts";
import { didYouMean } from "../config/spelling.ts";
import { Failure } from "../failure.ts";
import { KIT } from "../kit.ts";
import { normalized } from "../text-file.ts";
import type { Ticket } from "../trackers/ticket.ts";

export interface Adapter {
  name: string;
  path: string;
  script: string;
  /** From its header: the npm package for the image, the program that it runs, and whose models it calls. */
  install?: string;
  command?: string;
  provider?: string;
}

/** What the optional TypeScript file beside an adapter exports. It runs on the host. */
export interface Companion {
  provider?: string;
}

// Read once, so that the user can switch to a branch that lacks the file.
const loaded = new Map<string, Adapter>();

export function loadAdapter(root: string, name: string): Adapter {
  const path = /[/.]/.test(name) ? resolve(root, name) : join(KIT, "agents", `${name.toLowerCase()}.sh`);
  const known = loaded.get(path);
  if (known) return known;
  if (!statSync(path, { throwIfNoEntry: false })?.isFile()) {
    const names = readdirSync(join(KIT, "agents"))
      .filter((file) => file.endsWith(".sh"))
      .map((file) => file.slice(0, -3));
    throw new Failure(
      `there is no runtime ${name}${didYouMean(name, names)}; AGENT_RUNTIME takes ${names.join(", ")} or the path of a script`,
    );
  }
  const script = normalized(readFileSync(path, "utf8"));
  const header = (key: string): string | undefined => new RegExp(`^# ${key}: *(\\S+)$`, "m").exec(script)?.[1];
  const adapter = {
    name,
    path,
    script,
    install: header("Install"),
    command: header("Command"),
    provider: header("Provider"),
  };
  loaded.set(path, adapter);
  return adapter;
}

export function companionPath({ path }: Adapter): string {
  return `${path.replace(/\.\w+$/, "")}.ts`;
}

export async function companionOf(adapter: Adapter): Promise<Companion> {
  const path = companionPath(adapter);
  return path !== adapter.path && existsSync(path) ? import(pathToFileURL(path).href) : {};
}

/** A ticket's own choice applies to its writers, and never to its reviewer. A model never carries over to another runtime. */
export function chooseAgent(
  root: string,
  config: Config,
  step: Step,
  ticket?: Ticket,
): { adapter: Adapter; model: string } {
  const own = step === "review" ? undefined : ticket;
  if (own?.runtime && /[/.]/.test(own.runtime))
    throw new Failure(`a ticket's runtime must be a name, and not the path ${own.runtime}`);
  const forStep = (what: string): string | undefined => config.perStep[`AGENT_${what}_${step.toUpperCase()}`];
  const configured = forStep("RUNTIME") ?? config.AGENT_RUNTIME;
  const runtime = own?.runtime?.toLowerCase() ?? configured;
  const model =
    own?.model ??
    (runtime === configured ? forStep("MODEL") : undefined) ??
    (runtime === config.AGENT_RUNTIME ? config.AGENT_MODEL : "");
  return { adapter: loadAdapter(root, runtime), model };
}

export function adaptersInUse(root: string, config: Config): Adapter[] {
  return [...new Set(STEPS.map((step) => chooseAgent(root, config, step).adapter))];
}
