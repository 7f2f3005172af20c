// Every setting, with its default and what it accepts. docs/settings.md and agent.config say what each means.

import { didYouMean } from "./spelling.ts";

/** Turns what was typed into a value, or throws what is wrong with it. Unset and empty both give the default. */
type Reader<T> = (typed: string) => T;

const text =
  (fallback: string = ""): Reader<string> =>
  (typed) =>
    typed || fallback;

// Commas inside braces belong to a glob, and quotes hold a path with spaces together.
const list: Reader<string[]> = (typed) =>
  (typed.match(/"[^"]*"|(?:\{[^}]*\}|[^\s,])+/g) ?? []).map((item) => item.replace(/^"|"$/g, ""));

const listOf =
  (pattern: RegExp, what: string): Reader<string[]> =>
  (typed) =>
    list(typed).map((item) => {
      if (!pattern.test(item)) throw new Error(`must list ${what}, and "${item}" is not one`);
      return item;
    });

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

export const SCHEMA = {
  AGENT_SETUP: text(),
  AGENT_SETUP_INPUTS: list,
  AGENT_RUNTIME: text("claude"),
  AGENT_MODEL: text(),
  AGENT_RULES: text(),
  AGENT_ENV: listOf(/^[A-Za-z_]\w*$/, "names of variables"),
  AGENT_TRACKER: oneOf("auto", "files"),
  AGENT_TICKETS: text(),
  AGENT_LABEL: text("ready-for-agent"),
  AGENT_BASE: text(),
  AGENT_LAND: oneOf("local"),
  AGENT_MERGE: oneOf("merge", "squash"),
  AGENT_GENERATED: list,
  AGENT_REGENERATE: text(),
  AGENT_PIPELINE: oneOf("standard"),
  AGENT_SANDBOX: oneOf("auto", "docker", "podman", "bwrap", "none"),
  AGENT_IMAGE: text(),
  AGENT_IMAGE_FROM: text("docker.io/library/node:22-bookworm"),
  AGENT_MEMORY: size("8g"),
  AGENT_TOOLS: list,
  AGENT_CONCURRENCY: whole(4, 1, 1024),
  AGENT_GATE_SLOTS: whole(2, 1, 1024),
  AGENT_BATCH: whole(8, 1, 1024),
  AGENT_REPAIRS: whole(3, 0, 100),
  AGENT_IDLE_TIMEOUT: seconds(1200),
  AGENT_PASS_TIMEOUT: seconds(3600),
  AGENT_GATE_TIMEOUT: seconds(2700),
  AGENT_IDLE_SLEEP: seconds(15),
  AGENT_ALLOW_HOSTS: listOf(
    /^(\*\.)?([\w.-]+|\[[\da-f:]+\])(:\d+)?$/i,
    "hosts such as example.com, *.example.com or db:5432",
  ),
  AGENT_PROTECTED: list,
  AGENT_UNPROTECTED: list,
};

export type Settings = { [Key in keyof typeof SCHEMA]: ReturnType<(typeof SCHEMA)[Key]> };

export const STEPS = ["implement", "review", "repair", "resolve"] as const;
export type Step = (typeof STEPS)[number];

/** AGENT_MODEL_REVIEW and the like. */
export const STEP_KEYS: string[] = STEPS.flatMap((step) =>
  ["RUNTIME", "MODEL"].map((what) => `AGENT_${what}_${step.toUpperCase()}`),
);
