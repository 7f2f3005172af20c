// A project's settings, for reading. Secrets are no settings, but a command may have one typed into it.

import { SCHEMA } from "../../lib/config/schema.ts";
import type { Run } from "../../lib/run.ts";
import { oneLine } from "../../lib/terminal.ts";

/** Such a command often holds a webhook's address, or the key to a server. */
const HIDDEN = ["AGENT_NOTIFY"];

function masked(text: string): string {
  return oneLine(text, 1000)
    .replace(/(?<=:\/\/)[^/\s]+(?=@)/g, "[hidden]")
    .replace(/((?:key|token|secret|pass(?:word)?|auth)\w*=|bearer )("[^"]*"|'[^']*'|\S+)/gi, "$1[hidden]");
}

/** Those that were chosen come first. */
export function settingsOf({ config, repo }: Run): { key: string; text: string; isDefault: boolean }[] {
  const textOf = (value: unknown): string =>
    value instanceof Object && !Array.isArray(value) ? JSON.stringify(value) : [value].flat().join(" ");
  const rows = [
    ...config.gates.map(({ name, command }) => [`GATE_${name.toUpperCase()}`, command, ""]),
    ...Object.entries(config.perStep).map(([key, value]) => [key, value, ""]),
    ...Object.entries(SCHEMA).map(([key, read]) => [key, textOf(config[key as keyof typeof SCHEMA]), textOf(read(""))]),
  ];
  return rows
    .map(([key = "", text = "", usual]) => ({
      key,
      text: key === "AGENT_BASE" ? repo.base : text && HIDDEN.includes(key) ? "[hidden]" : masked(text),
      isDefault: text === usual,
    }))
    .sort((a, b) => Number(a.isDefault) - Number(b.isDefault));
}
