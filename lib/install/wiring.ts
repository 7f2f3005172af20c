// The lines that a project gains outside the copy. Each is added once, and the rest of its file stays byte for byte.

import { appendFileSync, existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { normalized } from "../text-file.ts";
import { COPY } from "./copy.ts";

const INCLUDE = `-include ${COPY}/nightcrew.mk`;
const NEW_MAKEFILE = `${INCLUDE}\n\nhelp: ; @$(MAKE) --no-print-directory agent-help\n.PHONY: help\n`;
/** In the order in which make looks for them. */
const MAKEFILES = ["GNUmakefile", "makefile", "Makefile"];

/** What to append to `text` so that it has `line`. */
export function addition(text: string, line: string): string {
  const lines = normalized(text).split("\n");
  if (lines.some((had) => had.replace(/#.*/, "").trim() === line)) return "";
  const end = text.includes("\r\n") ? "\r\n" : "\n";
  // A backslash at the very end would join the new line to the last one.
  const gap = (/[^\n]$/.test(text) ? end : "") + (/\\(\r?\n)?$/.test(text) ? end : "");
  return gap + line + end;
}

function addLine(path: string, line: string): boolean {
  const added = addition(existsSync(path) ? readFileSync(path, "utf8") : "", line);
  if (added) appendFileSync(path, added);
  return Boolean(added);
}

/** Gives a sentence for each change. */
export function wireIn(root: string): string[] {
  const names = readdirSync(root);
  const makefile = MAKEFILES.find((name) => names.includes(name));
  if (!makefile) appendFileSync(join(root, "Makefile"), NEW_MAKEFILE);
  return [
    !makefile && "Created a Makefile.",
    makefile && addLine(join(root, makefile), INCLUDE) && `Added one -include line to ${makefile}.`,
    addLine(join(root, ".gitignore"), "agent.config.local") && "Added agent.config.local to .gitignore.",
  ].filter((sentence) => typeof sentence === "string");
}
