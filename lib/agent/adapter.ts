// Finds the adapter and the model for a pass. agents/custom.sh describes what an adapter is.

import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import type { Config } from "../config/config.ts";
import { type Role, STEPS } from "../config/schema.ts";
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
  /** It opens its CLI for a person when AGENT_STEP is `shell`. */
  isInteractive?: boolean;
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
    isInteractive: header("Interactive")?.toLowerCase() === "yes",
  };
  loaded.set(path, adapter);
  return adapter;
}

export function companionPath({ path }: Adapter): string {
  return `${path.replace(/\.\w+$/, "")}.ts`;
}

export interface Agent {
  adapter: Adapter;
  /** Empty where the adapter is to choose. */
  model: string;
}

/** A ticket's own choice applies to its writers, and never to its reviewers. A model never carries over to another runtime. */
export function chooseAgent(root: string, config: Config, role: Role | "fallback", ticket?: Ticket): Agent {
  const own = /review$|^accept$/.test(role) ? undefined : ticket;
  if (own?.runtime && /[/.]/.test(own.runtime))
    throw new Failure(`a ticket's runtime must be a name, and not the path ${own.runtime}`);
  const load = (name: string): Adapter => loadAdapter(root, name);
  const forRole = (what: string): string | undefined => config.perStep[`AGENT_${what}_${role.toUpperCase()}`];
  const configured = load(forRole("RUNTIME") ?? config.AGENT_RUNTIME);
  const adapter = own?.runtime ? load(own.runtime) : configured;
  const usual = adapter === load(config.AGENT_RUNTIME) ? config.AGENT_MODEL : "";
  return { adapter, model: own?.model ?? (adapter === configured ? forRole("MODEL") : undefined) ?? usual };
}

export function hasSecondReview({ perStep }: Config): boolean {
  return Boolean(perStep.AGENT_RUNTIME_SECOND_REVIEW ?? perStep.AGENT_MODEL_SECOND_REVIEW);
}

export function fallbackAgent(root: string, config: Config): Agent | undefined {
  return config.perStep.AGENT_RUNTIME_FALLBACK ? chooseAgent(root, config, "fallback") : undefined;
}

/** Each role that the settings fill. */
export function rolesInUse(config: Config): (Role | "fallback")[] {
  const named = Object.keys(config.perStep).map((key) => key.replace(/^AGENT_[A-Z]+_/, "").toLowerCase());
  const roles = [...new Set([...STEPS, ...named])].filter((role) => role !== "fallback") as Role[];
  return config.perStep.AGENT_RUNTIME_FALLBACK ? [...roles, "fallback"] : roles;
}

export function agentsInUse(root: string, config: Config): Agent[] {
  return rolesInUse(config).map((role) => chooseAgent(root, config, role));
}

/** The name of a runtime that is this shell adapter, told that its step is a review. It may then pick another model. */
export function asReviewer(adapter: Adapter): string {
  const name = `${adapter.path}#review`;
  loaded.set(name, { ...adapter, script: adapter.script.replace(/^#!.*sh\b.*\n/, "$&AGENT_STEP=review\n") });
  return name;
}

/** Those that a sandbox has to be able to run. */
export function adaptersInUse(root: string, config: Config): Adapter[] {
  const more = config.AGENT_RUNTIMES.map((name) => loadAdapter(root, name));
  return [...new Set([...agentsInUse(root, config).map(({ adapter }) => adapter), ...more])];
}

/** Adds runtimes that tickets name to those in use. Returns whether any was new. */
export function includeRuntimes(root: string, config: Config, names: (string | undefined)[]): boolean {
  const isKnown = (name: string): boolean =>
    /^[\w-]+$/.test(name) && existsSync(join(KIT, "agents", `${name.toLowerCase()}.sh`));
  const isNew = (name: string): boolean => !adaptersInUse(root, config).includes(loadAdapter(root, name));
  const added = [...new Set(names)].filter((name) => name !== undefined).filter((name) => isKnown(name) && isNew(name));
  config.AGENT_RUNTIMES.push(...added.sort());
  return added.length > 0;
}
