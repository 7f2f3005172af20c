// Settings come from agent.config, then agent.config.local, then AGENT_* variables. The later one wins.

import { join } from "node:path";
import { digest } from "../digest.ts";
import { Failure, messageOf } from "../failure.ts";
import { type Entry, readEntries } from "./file.ts";
import { SCHEMA, type Settings, STEP_KEYS } from "./schema.ts";
import { CREDENTIALS, SECRETS_FILE } from "./secrets.ts";
import { didYouMean } from "./spelling.ts";

export interface Gate {
  name: string;
  command: string;
}

export interface Config extends Settings {
  gates: Gate[];
  /** The values of STEP_KEYS that are set. */
  perStep: Record<string, string>;
  /** Changes with any setting in the files. */
  stamp: string;
}

export const KEYS: string[] = [...Object.keys(SCHEMA), ...STEP_KEYS];

const isGate = (key: string): boolean => /^GATE_[\w.-]+$/.test(key);
export const isCommand = (key: string): boolean => isGate(key) || /^AGENT_(SETUP|REGENERATE|NOTIFY|DEV)$/.test(key);

export function loadConfig(root: string, env: NodeJS.ProcessEnv): Config {
  const inFiles = ["agent.config", "agent.config.local"].flatMap((name) =>
    readEntries(join(root, name), name, isCommand),
  );
  inFiles.forEach(checkKey);
  const inEnv = KEYS.filter((key) => key in env).map((key) => ({ key, value: env[key] ?? "", where: "environment" }));
  const entries = new Map([...inFiles, ...inEnv].map((entry) => [entry.key, entry]));
  const whereIs = (key: string): string => entries.get(key)?.where ?? "agent.config";

  const read = ([key, reader]: [string, (typed: string) => unknown]): [string, unknown] => {
    try {
      return [key, reader(entries.get(key)?.value.trim() ?? "")];
    } catch (error) {
      throw new Failure(`${whereIs(key)}: ${key} ${messageOf(error)}`);
    }
  };
  const settings = Object.fromEntries(Object.entries(SCHEMA).map(read)) as Settings;

  const credential = settings.AGENT_ENV.find((name) => CREDENTIALS.includes(name.toUpperCase()));
  if (credential) {
    throw new Failure(
      `${whereIs("AGENT_ENV")}: AGENT_ENV cannot pass ${credential}: the kit's credentials stay on the host`,
    );
  }
  if (settings.AGENT_GENERATED.length > 0 && !settings.AGENT_REGENERATE) {
    throw new Failure(
      `${whereIs("AGENT_GENERATED")}: AGENT_GENERATED needs AGENT_REGENERATE, the command that writes those files`,
    );
  }

  const set = [...entries.values()].filter(({ value }) => value.trim());
  return {
    ...settings,
    stamp: digest(
      inFiles.map(({ key, value }) => [key, value]),
      12,
    ),
    gates: set
      .filter(({ key }) => isGate(key))
      .map(({ key, value }) => ({ name: key.slice(5).toLowerCase(), command: value })),
    perStep: Object.fromEntries(
      set.filter(({ key }) => STEP_KEYS.includes(key)).map(({ key, value }) => [key, value.trim()]),
    ),
  };
}

function checkKey({ key, where }: Entry): void {
  if (isGate(key) || KEYS.includes(key)) return;
  if (CREDENTIALS.includes(key)) throw new Failure(`${where}: ${key} is a secret; move it to ${SECRETS_FILE}`);
  const asGate = key.replace(/^[^_]*_?/, "GATE_").replace(/_$/, "_TEST");
  throw new Failure(`${where}: unknown key ${key}${didYouMean(key, /^(AGENT_)/.test(key) ? KEYS : [...KEYS, asGate])}`);
}
