// Helps the user to get a credential for each runtime in use that has none, and stores it where only they can read it.

import { appendFileSync, chmodSync, mkdirSync, readFileSync } from "node:fs";
import { dirname } from "node:path";
import { createInterface } from "node:readline/promises";
import { type Agent, agentsInUse } from "../agent/adapter.ts";
import { companionOf } from "../agent/companion.ts";
import { accessFor } from "../agent/credentials.ts";
import { loadConfig } from "../config/config.ts";
import { CREDENTIALS, SECRETS_FILE } from "../config/secrets.ts";
import { Fatal } from "../failure.ts";
import { PROVIDERS } from "../gateway/providers.ts";
import { print, table } from "../terminal.ts";

interface Way {
  variable: string;
  how: string;
  problem?(token: string): string | undefined;
}

const KEY_PAGES: Record<string, string> = {
  ANTHROPIC_API_KEY: "https://console.anthropic.com/settings/keys",
  OPENAI_API_KEY: "https://platform.openai.com/api-keys",
  GEMINI_API_KEY: "https://aistudio.google.com/apikey",
};
const ANSWER_MS = 15 * 60 * 1000;

export async function askForCredentials(root: string): Promise<void> {
  const offered = new Set<string>();
  for (const agent of agentsInUse(root, loadConfig(root, process.env))) {
    const ways = await waysFor(agent);
    if (ways.every(({ variable }) => offered.has(variable))) continue;
    for (const { variable } of ways) offered.add(variable);

    print(`\n${agent.adapter.name} needs a credential:`);
    print(
      table(
        ways.map(({ variable, how }, i) => [`${i + 1}.`, variable, how]),
        "  ",
      ),
    );
    if (process.stdin.isTTY && process.stdout.isTTY && (await askForOne(ways))) continue;
    print(`Add ${ways.length > 1 ? "one of these lines" : "this line"} to ${SECRETS_FILE}, and give it mode 600:`);
    for (const { variable } of ways) print(`  ${variable}=<paste it here>`);
  }
}

/** None where the agent has a credential already, or needs none. */
async function waysFor(agent: Agent): Promise<Way[]> {
  const refusal = await accessFor(agent).catch((error: unknown) => error);
  if (!(refusal instanceof Error)) return [];
  // The refusal names each variable that would have served.
  if (!(refusal instanceof Fatal && refusal.message.startsWith(`${agent.adapter.name} needs `))) throw refusal;
  const { subscription } = await companionOf(agent.adapter);
  const keys = Object.values(PROVIDERS)
    .map(({ needs }) => needs)
    .filter((name) => CREDENTIALS.includes(name) && refusal.message.includes(name));
  return [
    ...(subscription ? [{ ...subscription, how: `your subscription: ${subscription.how}` }] : []),
    ...keys.map((variable) => ({ variable, how: `metered: from ${KEY_PAGES[variable] ?? "the provider"}` })),
  ];
}

async function askForOne(ways: Way[]): Promise<boolean> {
  // With no output, readline shows nothing of what is typed. That holds for the number too, where a key may get pasted.
  const reader = createInterface({ input: process.stdin, terminal: true, signal: AbortSignal.timeout(ANSWER_MS) });
  const lines = reader[Symbol.asyncIterator]();
  const ask = async (question: string): Promise<string> => {
    process.stdout.write(question);
    const { value = "" } = await lines.next();
    process.stdout.write("\n");
    return value.trim();
  };
  try {
    const way =
      ways.length > 1 ? ways[Number(await ask("Type its number and Enter, or just Enter to skip: ")) - 1] : ways[0];
    const token = way && (await ask(`Paste ${way.variable} (it is not shown), or Enter to skip: `));
    if (!way || !token) return false;
    const problem = /^[\w.~+/=:-]{8,}$/.test(token) ? way.problem?.(token) : "that is not a whole token on one line";
    if (!problem) storeSecret(SECRETS_FILE, way.variable, token);
    print(problem ? `Not stored: ${problem}.` : `Stored in ${SECRETS_FILE}, which only you can read.`);
    return !problem;
  } finally {
    reader.close();
  }
}

/** The file is made private before the secret goes in. Of two lines for one name, dotenv takes the later. */
export function storeSecret(file: string, name: string, value: string): void {
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  chmodSync(dirname(file), 0o700);
  appendFileSync(file, "", { mode: 0o600 });
  chmodSync(file, 0o600);
  appendFileSync(file, `${/[^\n]$/.test(readFileSync(file, "utf8")) ? "\n" : ""}${name}=${value}\n`);
}
