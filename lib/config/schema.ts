// Every setting, with its default and what it accepts. docs/settings.md and agent.config say what each means.

import { readdirSync } from "node:fs";
import { join } from "node:path";
import { KIT } from "../kit.ts";
import { didYouMean } from "./spelling.ts";

/** Turns what was typed into a value, or throws what is wrong with it. Unset and empty both give the default. */
type Reader<T> = (typed: string) => T;

const text =
  (fallback: string = ""): Reader<string> =>
  (typed) =>
    typed || fallback;

// Commas inside braces belong to a glob, and quotes hold a path with spaces together.
const list: Reader<string[]> = (typed) =>
  (typed.match(/"[^"]*"|(?:\{[^{}]{0,500}\}|[^\s,])+/g) ?? []).map((item) => item.replace(/^"|"$/g, ""));

const listOf =
  (pattern: RegExp, what: string): Reader<string[]> =>
  (typed) =>
    list(typed).map((item) => {
      if (!pattern.test(item)) throw new Error(`must list ${what}, and "${item}" is not one`);
      return item;
    });

const shaped =
  (pattern: RegExp, what: string): Reader<string> =>
  (typed) => {
    if (!typed || pattern.test(typed)) return typed;
    throw new Error(`must be ${what}, not "${typed}"`);
  };

const whole =
  (fallback: number, least: number, most: number): Reader<number> =>
  (typed) => {
    if (!typed) return fallback;
    if (/^\d+$/.test(typed) && Number(typed) >= least && Number(typed) <= most) return Number(typed);
    throw new Error(`must be a whole number from ${least} to ${most}, not "${typed}"`);
  };

const seconds = (fallback: number): Reader<number> => whole(fallback, 1, 7 * 24 * 3600);

const oneOf =
  <const T extends string>(fallback: T, ...others: T[]): Reader<T> =>
  (typed) => {
    const choices = [fallback, ...others];
    const choice = choices.find((word) => word === (typed.toLowerCase() || fallback));
    if (choice) return choice;
    throw new Error(`must be one of ${choices.join(", ")}, not "${typed}"${didYouMean(typed, choices)}`);
  };

const size =
  (fallback: string): Reader<string> =>
  (typed) => {
    if (!typed || /^\d+[mg]b?$/i.test(typed)) return typed.toLowerCase() || fallback;
    throw new Error(`must be a size such as 512m or 8g, not "${typed}"`);
  };

const dollars =
  (fallback: number): Reader<number> =>
  (typed) => {
    if (!typed) return fallback;
    const amount = /^\$?(\d*\.?\d+)$/.exec(typed)?.[1];
    if (Number(amount) > 0) return Number(amount);
    throw new Error(`must be an amount of dollars above 0, such as 10 or 2.50, not "${typed}"`);
  };

/** Dollars for a million tokens, for the models that match a glob. */
export interface Price {
  models: string;
  input: number;
  output: number;
  cacheRead: number;
  cacheWrite: number;
}

const prices: Reader<Price[]> = (typed) =>
  list(typed.replace(/\s*([=/])\s*/g, "$1")).map((item) => {
    const [, models, amounts = ""] = /^(.+)=(\d*\.?\d+(?:\/\d*\.?\d+){1,3})$/.exec(item) ?? [];
    if (!models)
      throw new Error(
        `must list model=input/output[/cache read[/cache write]] in dollars a million tokens, and "${item}" is not that`,
      );
    const [input = 0, output = 0, cacheRead = input, cacheWrite = input * 1.25] = amounts.split("/").map(Number);
    return { models, input, output, cacheRead, cacheWrite };
  });

/** Each file in scripts/pipelines/ is one. */
export function pipelineNames(): string[] {
  const names = readdirSync(join(KIT, "scripts/pipelines")).flatMap((file) => /^([\w-]+)\.ts$/.exec(file)?.[1] ?? []);
  return names.filter((name) => name !== "standard");
}

export const SCHEMA = {
  AGENT_SETUP: text(),
  AGENT_SETUP_INPUTS: list,
  AGENT_RUNTIME: text("claude"),
  AGENT_MODEL: text(),
  AGENT_RUNTIMES: list,
  AGENT_RULES: text(),
  AGENT_MCP: list,
  AGENT_SKILLS: list,
  AGENT_HOOKS: list,
  AGENT_ENV: listOf(/^[A-Za-z_]\w*$/, "names of variables"),
  AGENT_TRACKER: oneOf("auto", "files", "github", "linear"),
  AGENT_TICKETS: text(),
  AGENT_LABEL: text("ready-for-agent"),
  AGENT_STATUS_ISSUE: whole(0, 0, 999_999_999),
  AGENT_LINEAR_TEAM: text(),
  AGENT_BASE: text(),
  AGENT_LAND: oneOf("local", "pr"),
  AGENT_SELF_MERGE: oneOf("checks", "gates", "never"),
  AGENT_MAX_PRS_PER_DAY: whole(50, 1, 10_000),
  AGENT_MERGE: oneOf("merge", "squash"),
  AGENT_GENERATED: list,
  AGENT_REGENERATE: text(),
  AGENT_PIPELINE: (typed: string) => oneOf("standard", ...pipelineNames())(typed),
  AGENT_IMPROVE: oneOf("never", "propose", "accept"),
  AGENT_SANDBOX: oneOf("auto", "docker", "podman", "bwrap", "kubernetes", "none"),
  AGENT_IMAGE: text(),
  AGENT_TOOLCHAINS: list,
  AGENT_DOCKERFILE: text(),
  AGENT_IMAGE_FROM: text("docker.io/library/node:22-bookworm"),
  AGENT_MEMORY: size("8g"),
  AGENT_TOOLS: list,
  AGENT_KUBE_CONTEXT: text(),
  AGENT_KUBE_NAMESPACE: shaped(/^[a-z\d][a-z\d-]{0,62}$/, "a namespace's name"),
  AGENT_KUBE_REGISTRY: shaped(
    /^\w[\w-]*(\.[\w.-]+(:\d+)?|:\d+)\/[a-z\d][a-z\d._/-]*$/,
    "a host and a repository with no tag, such as registry.example.com/team/layers",
  ),
  AGENT_KUBE_ACCEPT: listOf(/^open-(network|registry)$/, "open-network or open-registry"),
  AGENT_KUBE_REQUESTS: listOf(
    /^(cpu=\d*\.?\d+m?|(memory|ephemeral-storage)=\d*\.?\d+[MGT]i?)$/,
    "amounts such as cpu=2, memory=4Gi or ephemeral-storage=10Gi",
  ),
  AGENT_KUBE_WAIT: seconds(600),
  AGENT_KUBE_DEADLINE: seconds(86_400),
  AGENT_COMPOSE: list,
  AGENT_COMPOSE_ENV: list,
  AGENT_COMPOSE_TIMEOUT: seconds(600),
  AGENT_DEV: text(),
  AGENT_DEV_PORT: whole(3000, 1, 65_535),
  AGENT_SHELL_TIMEOUT: seconds(1800),
  AGENT_CONCURRENCY: whole(4, 1, 1024),
  AGENT_GATE_SLOTS: whole(2, 1, 1024),
  AGENT_MACHINE_CONCURRENCY: whole(0, 0, 1024),
  AGENT_MACHINE_GATE_SLOTS: whole(0, 0, 1024),
  AGENT_BATCH: whole(8, 1, 1024),
  AGENT_REPAIRS: whole(3, 0, 100),
  AGENT_IDLE_TIMEOUT: seconds(1200),
  AGENT_PASS_TIMEOUT: seconds(3600),
  AGENT_GATE_TIMEOUT: seconds(2700),
  AGENT_IDLE_SLEEP: seconds(15),
  AGENT_MAX_TICKET_USD: dollars(10),
  AGENT_MAX_DAILY_USD: dollars(50),
  AGENT_PRICES: prices,
  AGENT_ALLOW_HOSTS: listOf(
    /^(\*\.)?([\w.-]+|\[[\da-f:]+\])(:\d+)?$/i,
    "hosts such as example.com, *.example.com or db:5432",
  ),
  AGENT_PROTECTED: list,
  AGENT_UNPROTECTED: list,
  AGENT_DOCS_GATE: list,
  AGENT_PROGRESS_LOG: text(),
  AGENT_AUDIT: oneOf("never", "daily"),
  AGENT_NOTIFY: text(),
};

export type Settings = { [Key in keyof typeof SCHEMA]: ReturnType<(typeof SCHEMA)[Key]> };

export const STEPS = ["implement", "review", "repair", "resolve"] as const;
/** Passes that a pipeline puts between those. They leave a ticket where it was on its path. */
export const EXTRA_STEPS = ["refine", "design", "plan", "tests", "accept", "summarize"] as const;
/** Passes that read the base and belong to no ticket. */
const ERRANDS = ["audit", "triage", "improve", "preflight"] as const;
export type Errand = (typeof ERRANDS)[number];
export type Extra = (typeof EXTRA_STEPS)[number];
/** `shell` is a person at the agent's own CLI. It has spend, and is no part of a ticket's path. */
export type Step = (typeof STEPS)[number] | Extra | Errand | "shell";

export function isExtra(step: string): step is Extra {
  return EXTRA_STEPS.includes(step as Extra);
}

export function isErrand(step: Step): step is Errand {
  return ERRANDS.includes(step as Errand);
}

/** A writer's commits are kept. Of any other pass, only the report is. */
export function isWriter(step: Step): boolean {
  return ["tests", "implement", "repair", "resolve"].includes(step);
}

/** A part that an agent plays. Each can have a runtime and a model of its own. */
export type Role = Step | "second_review";

export function stepOf(role: Role): Step {
  return role === "second_review" ? "review" : role;
}

/** AGENT_MODEL_REVIEW, AGENT_RUNTIME_FALLBACK and the like. */
export const STEP_KEYS: string[] = [
  ...STEPS,
  ...EXTRA_STEPS,
  "audit",
  "triage",
  "improve",
  "second_review",
  "fallback",
].flatMap((role) => ["RUNTIME", "MODEL"].map((what) => `AGENT_${what}_${role.toUpperCase()}`));
