// The user's own settings for npm, pip and Go. A repository's files are never read, since a branch can change them.

import { readFileSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { parse as parseEnv } from "dotenv";
import { parse as parseIni } from "ini";
import { secret } from "../config/secrets.ts";

export type Settings = Record<string, string | undefined>;

export function textOf(path: string | undefined): string {
  const file = path?.replace(/^~(?=\/)/, homedir());
  return file && statSync(file, { throwIfNoEntry: false })?.isFile() ? readFileSync(file, "utf8") : "";
}

function configFiles(name: string): string[] {
  return [`~/Library/Application Support/${name}`, join(process.env.XDG_CONFIG_HOME || "~/.config", name)];
}

export function npmSettings(): Settings {
  const variables: Settings = {};
  for (const [name, value] of Object.entries(process.env)) {
    const key = /^npm_config_(.+)/i.exec(name)?.[1];
    if (key && value) variables[key.startsWith("//") ? key : key.toLowerCase()] = value;
  }
  const expanded = (text: unknown): string => String(text).replace(/\$\{(\w+)\??\}/g, (_, name) => secret(name) ?? "");
  const lines = Object.entries(parseIni(textOf(variables.userconfig ?? "~/.npmrc")));
  return { ...Object.fromEntries(lines.map((pair) => pair.map(expanded))), ...variables };
}

/** Under the names of the variables that would override them, such as PIP_INDEX_URL and GOPROXY. */
export function pipAndGoSettings(): Settings {
  const settings: Settings = {};
  for (const file of ["~/.pip/pip.conf", ...configFiles("pip/pip.conf"), process.env.PIP_CONFIG_FILE]) {
    // Python's dialect continues a value on indented lines, and takes a colon for the equals sign.
    const text = textOf(file)
      .replace(/^\s*[#;].*/gm, "")
      .replace(/\s*\n[ \t]+(?![\w-]+\s*=)(?=\S)/g, " ");
    const sections = parseIni(text.replace(/^([\w-]+)\s*:/gm, "$1="));
    for (const [key, value] of Object.entries({ ...sections.global, ...sections.install }))
      settings[`PIP_${key.toUpperCase().replaceAll("-", "_")}`] = String(value);
  }
  return Object.assign(settings, ...configFiles("go/env").map((file) => parseEnv(textOf(file))));
}
