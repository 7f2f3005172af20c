// Secrets come from the environment or the user's own file, never from the project's .env.

import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { parse } from "dotenv";
import { messageOf } from "../failure.ts";

export const SECRETS_FILE: string = join(
  process.env.XDG_CONFIG_HOME || join(homedir(), ".config"),
  "nightcrew",
  ".env",
);

/** The kit's own credentials. AGENT_ENV cannot pass them into a sandbox. */
export const CREDENTIALS: string[] = [
  "ANTHROPIC_API_KEY",
  "ANTHROPIC_AUTH_TOKEN",
  "CLAUDE_CODE_OAUTH_TOKEN",
  "ANTHROPIC_CUSTOM_HEADERS",
  "OPENAI_API_KEY",
  "AZURE_OPENAI_API_KEY",
  "CODEX_API_KEY",
  "CODEX_ACCESS_TOKEN",
  "COPILOT_GITHUB_TOKEN",
  "COPILOT_PROVIDER_API_KEY",
  "COPILOT_PROVIDER_BEARER_TOKEN",
  "COPILOT_PROVIDER_HEADERS",
  "GEMINI_API_KEY",
  "GH_TOKEN",
  "GITHUB_TOKEN",
  "GH_ENTERPRISE_TOKEN",
  "LINEAR_API_KEY",
];

const stored: Record<string, string> = existsSync(SECRETS_FILE) ? readStored() : {};
const guarded = new Set<string>();

/** No command can run without the file, since its values have to be kept out of every log. */
function readStored(): Record<string, string> {
  try {
    return parse(readFileSync(SECRETS_FILE));
  } catch (error) {
    console.error(`nightcrew: ${messageOf(error)}; ${SECRETS_FILE} must be a file that you own, with mode 600`);
    process.exit(1);
  }
}

/** An empty variable switches a stored one off. */
export function secret(name: string): string | undefined {
  return (process.env[name] ?? stored[name])?.trim() || undefined;
}

/** Keep a value out of logs, prompts, notes and commits. A short or plain word would match ordinary text. */
export function guard(value: string | undefined): void {
  for (const line of value?.split(/\r?\n/) ?? []) {
    if (line.length >= 8 && !/^([a-z]{1,15}|-----.*)$/.test(line)) guarded.add(line);
  }
}

export function guardedValues(): string[] {
  return [...guarded].sort((a, b) => b.length - a.length);
}

export function redact(text: string): string {
  return guardedValues().reduce((rest, value) => rest.replaceAll(value, "[redacted]"), text);
}

/** What looks like a secret in a variable: its whole value, or the password of a URL in it. */
export function secretsIn(name: string, value: string): string[] {
  const looksRandom = /^(?=.*\d)(?=.*[a-z])[\w+=-][\w+/=-]{19,}$/i.test(value);
  const password = /:\/\/[^/:@]*:([^/@]+)@/.exec(value)?.slice(1) ?? [];
  return looksRandom || /KEY|TOKEN|SECRET|PASS|CREDENTIAL|AUTH/i.test(name) ? [value, ...password] : password;
}

/** The variables that AGENT_ENV names. Those that look like secrets are guarded; NODE_ENV=production is not. */
export function passedEnv(names: string[]): Record<string, string> {
  const env: Record<string, string> = {};
  for (const name of names) {
    const value = secret(name);
    if (value === undefined) continue;
    env[name] = value;
    if (name in stored) guard(value);
    for (const part of secretsIn(name, value)) guard(part);
  }
  return env;
}

for (const name of CREDENTIALS) {
  guard(secret(name));
  guard(stored[name]);
}
