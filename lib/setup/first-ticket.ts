// Gives a project with no tracker its first ticket files.

import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline/promises";
import { Failure } from "../failure.ts";
import { kitFile } from "../kit.ts";
import { openRun } from "../run.ts";
import { oneLine, print } from "../terminal.ts";
import { hasTicketFiles } from "../trackers/files.ts";
import { isFolder } from "../trackers/layouts/layout.ts";
import { plainLayout } from "../trackers/layouts/plain.ts";

const FOLDER = "tickets";
const ANSWER_MS = 15 * 60 * 1000;

export async function offerTickets(root: string): Promise<void> {
  // Setting up has already said what is wrong with the settings.
  const run = await openRun(root).catch((error) => (error instanceof Failure ? undefined : Promise.reject(error)));
  if (!run) return;
  const { tracker, config } = run;
  const folder = join(root, FOLDER);
  // One ticket file would also turn a project away from its GitHub issues.
  if (tracker.name !== "files") return print(`Tickets come from ${tracker.name}. ${tracker.hint}`);
  if (hasTicketFiles(root, config) || (existsSync(folder) && !isFolder(folder))) return;

  mkdirSync(folder, { recursive: true });
  // With no number, its id cannot clash with that of the user's first ticket.
  const example = kitFile("templates/example-ticket.md").replace("{{queued}}", () => config.AGENT_LABEL);
  writeFileSync(join(folder, "example.md"), example, { flag: "wx" });
  print(`Wrote ${FOLDER}/example.md, which is not queued. ${tracker.hint}`);

  const wish = await ask("What should the first ticket do? One line, or just Enter to skip: ");
  if (!wish) return;
  const layout = plainLayout(FOLDER, config.AGENT_LABEL);
  // As a quote, the line cannot set a field.
  const { name, text } = layout.draft(1, oneLine(wish, 72), `> ${wish}`);
  writeFileSync(join(folder, name), layout.withStatus(text, "queued"), { flag: "wx" });
  print(`Queued ${FOLDER}/${name}.`);
}

async function ask(question: string): Promise<string> {
  if (!process.stdin.isTTY || !process.stdout.isTTY) return "";
  const signal = AbortSignal.timeout(ANSWER_MS);
  const reader = createInterface({ input: process.stdin, output: process.stdout, prompt: question, signal });
  reader.prompt();
  const { value = "" } = await reader[Symbol.asyncIterator]().next();
  reader.close();
  return value.trim();
}
