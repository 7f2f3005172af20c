// A story's title and text: from the command line or, in a terminal, from its author.

import { once } from "node:events";
import { createInterface } from "node:readline";
import type { Args } from "../../lib/command.ts";
import { Failure } from "../../lib/failure.ts";
import { plain } from "../../lib/terminal.ts";
import { normalized } from "../../lib/text-file.ts";

const MAX_TITLE = 200;
/** Linux cannot hand a command more than 128 KB in one variable. */
const MAX_TEXT_BYTES = 100_000;

export async function readStory({ TITLE = "", TEXT = "" }: Args): Promise<{ title: string; text: string }> {
  const [typedTitle, typedText] = TITLE.trim() && TEXT.trim() ? [TITLE, TEXT] : await ask(TITLE.trim(), TEXT.trim());
  const title = plain(normalized(typedTitle)).replace(/\s+/g, " ").trim();
  const text = plain(normalized(typedText)).replace(/^\n+/, "").trimEnd();
  if (!title || !text) throw new Failure(`a story needs a ${title ? "text" : "title"}; nothing was started`);
  if (title.length > MAX_TITLE) throw new Failure(`TITLE is over ${MAX_TITLE} characters; move the rest to TEXT`);
  if (Buffer.byteLength(text) > MAX_TEXT_BYTES)
    throw new Failure(`TEXT is over ${MAX_TEXT_BYTES / 1000} KB; commit the details as a file, and name it in TEXT`);
  return { title, text };
}

async function ask(title: string, text: string): Promise<[string, string]> {
  const missing = [!title && "TITLE", !text && "TEXT"].filter(Boolean).join(" and ");
  if (!process.stdin.isTTY)
    throw new Failure(`${missing} must be given: make agent-story TITLE='Dark mode' TEXT='As a reader, I want ...'`);

  const terminal = createInterface({ input: process.stdin, output: process.stderr, prompt: "Title: " });
  let isCancelled = false;
  terminal.on("SIGINT", () => {
    isCancelled = true;
    terminal.close();
  });
  const prompt = (isFirst: boolean): void => {
    if (title && isFirst) process.stderr.write("The story. End it with Ctrl-D, or a line that has only a full stop.\n");
    terminal.setPrompt(title ? "> " : "Title: ");
    terminal.prompt();
  };

  const lines: string[] = [];
  prompt(true);
  terminal.on("line", (line) => {
    const isEnd = Boolean(title) && line === ".";
    if (!title) title = line.trim();
    else if (!isEnd) lines.push(line);
    if (isEnd || (title && text)) terminal.close();
    else prompt(lines.length === 0);
  });
  await once(terminal, "close");
  process.stderr.write("\n");
  if (isCancelled) throw new Failure("cancelled; nothing was started");
  return [title, text || lines.join("\n")];
}
