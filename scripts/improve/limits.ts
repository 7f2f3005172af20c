// What an improver may change. Its proposals are data, checked here when they are made and again when they are accepted.

import { readdirSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { PLACEHOLDER, paragraphsOf } from "../../lib/agent/prompt.ts";
import { PROMPT_NAME } from "../../lib/agent/templates.ts";
import { plain } from "../../lib/terminal.ts";
import { normalized, readTextFile } from "../../lib/text-file.ts";

export const MAX_GROWTH = 2000;
const MAX_LENGTH = 12_000;

/**
 * All that AGENT_IMPROVE=accept edits by itself: prompts whose work a judge and the gates then check. Tickets and agents
 * write the improver's evidence, so any prompt that decides what passes, and the improver's own, is left to a person.
 */
export const UNATTENDED: string[] = ["implement", "repair", "resolve", "design", "plan"].map(
  (step) => `prompts/${step}.md`,
);

/** Short values that every prompt has, and that are never empty. */
const ALWAYS = ["id", "branch", "base"];

/** By path. A proposal's path is only ever looked up here, so no spelling of it can lead anywhere else. */
export function editablePrompts(kit: string): Map<string, string> {
  const folder = join(kit, "prompts");
  const entries = realpathSync(folder) === folder ? readdirSync(folder, { withFileTypes: true }) : [];
  const names = entries.filter((entry) => entry.isFile() && PROMPT_NAME.test(entry.name)).map(({ name }) => name);
  return new Map(names.sort().map((name) => [`prompts/${name}`, normalized(readTextFile(join(folder, name)))]));
}

/** Nothing, unless each old text is found exactly once. */
export function applyEdits(before: string, edits: { old: string; new: string }[]): string | undefined {
  let text = before;
  for (const edit of edits) {
    const [old, replacement] = [normalized(edit.old), normalized(edit.new)];
    if (!old || !text.includes(old) || text.indexOf(old) !== text.lastIndexOf(old)) return undefined;
    text = text.replace(old, () => replacement);
  }
  return text;
}

/** Why a prompt may not change in this way. */
export function problemWith(before: string, after: string): string | undefined {
  const adds = (pattern: RegExp): boolean => (after.match(pattern)?.length ?? 0) > (before.match(pattern)?.length ?? 0);
  if (after.trim() === before.trim()) return "it changes nothing";
  if (after.length - before.length > MAX_GROWTH) return `it adds more than ${MAX_GROWTH} characters`;
  if (after.length > Math.max(MAX_LENGTH, before.length)) return `it makes the prompt over ${MAX_LENGTH} characters`;
  if (after.length < before.length / 2) return "it removes more than half of the prompt";
  // What a person reads in the diff has to be all that an agent will read.
  if (plain(after) !== after || adds(/[\p{Cf}\p{Co}\p{Default_Ignorable_Code_Point}]/gu))
    return "it has hidden characters or a secret";
  if (adds(/^<{7}/gm)) return "it has a conflict marker";
  if (adds(/AGENT_REPORT/g)) return "it speaks of the report, which is for prompts/shared/ to do";
  return problemWithValues(before, after);
}

function problemWithValues(before: string, after: string): string | undefined {
  const valuesIn = (text: string): string[] => [...text.matchAll(PLACEHOLDER)].map(([, name = ""]) => name);
  const uses = (text: string, name: string): number => valuesIn(text).filter((it) => it === name).length;
  const added = valuesIn(after).find((name) => !ALWAYS.includes(name) && uses(after, name) > uses(before, name));
  if (added) return `it adds {{${added}}}, which this prompt ${uses(before, added) ? "has already" : "is not given"}`;

  // A paragraph with an empty value is left out, so a value is also lost by moving in with one that may be empty.
  const paragraphs = paragraphsOf(after).map(valuesIn);
  for (const together of paragraphsOf(before).map(valuesIn)) {
    const asOften = paragraphs.filter((names) => names.every((it) => [...together, ...ALWAYS].includes(it))).flat();
    const lost = together.find((name) => !(ALWAYS.includes(name) ? paragraphs.flat() : asOften).includes(name));
    if (lost) return `it loses {{${lost}}}, or puts it in a paragraph that may be left out`;
  }
}
