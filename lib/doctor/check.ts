// What a check is, and how a list of them is run. A failure never stops the list.

import type { Config } from "../config/config.ts";
import { messageOf } from "../failure.ts";
import type { Run } from "../run.ts";
import type { Sandboxes } from "../sandboxes/choose.ts";

/** What the checks so far have established. Each adds to it for those after it. */
export interface Known {
  folder: string;
  root?: string;
  config?: Config;
  run?: Run;
  sandboxes?: Sandboxes;
}

export interface Finding {
  /** Only `FAIL` makes the doctor exit 1. */
  verdict: "ok" | "warn" | "FAIL" | "skip";
  text: string;
}

/** Text means ok, and an error means a failure, whose message has the fix. No findings means that it does not apply. */
export type Answer = string | Finding | Finding[];
export type Check = (known: Known) => Answer | Promise<Answer>;

export const warn = (text: string): Finding => ({ verdict: "warn", text });
export const fail = (text: string): Finding => ({ verdict: "FAIL", text });

class Unmet extends Error {}

const SOURCES = {
  root: "a repository",
  config: "the settings",
  run: "a repository and its settings",
  sandboxes: "a sandbox",
};

/** Skips the calling check if an earlier one has failed to establish this. */
export function need<Key extends keyof typeof SOURCES>(known: Known, key: Key): NonNullable<Known[Key]> {
  const value = known[key];
  if (!value) throw new Unmet(`needs ${SOURCES[key]}`);
  return value;
}

export async function attempt(check: () => Answer | Promise<Answer>): Promise<Finding[]> {
  try {
    const answer = await check();
    return typeof answer === "string" ? [{ verdict: "ok", text: answer }] : [answer].flat();
  } catch (error) {
    return [{ verdict: error instanceof Unmet ? "skip" : "FAIL", text: messageOf(error) }];
  }
}

/** One at a time, and each with a verdict of its own. */
export async function each<T>(items: T[], check: (item: T) => Answer | Promise<Answer>): Promise<Finding[]> {
  const findings: Finding[] = [];
  for (const item of items) findings.push(...(await attempt(() => check(item))));
  return findings;
}
