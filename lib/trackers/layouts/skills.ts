// The layout of Matt Pocock's skills: .scratch/<feature>/issues/03-slug.md. Numbers restart in each feature.

import { basename, join, resolve } from "node:path";
import { readBody } from "../markdown.ts";
import { STATUSES, word } from "../ticket-file.ts";
import { type Layout, readSettings, slug, withoutMarkers } from "./layout.ts";
import { plainLayout } from "./plain.ts";

const LABELS_FILE = "docs/agents/triage-labels.md";
const NUMBER = /^#?0*(\d+)([a-z]|\.\d+)?(?![\p{L}\d])/iu;

/** One layout for each feature's folder. */
export function skillsLayouts(root: string, features: string[], queueLabel: string): Layout[] {
  if (features.length === 0) return [];
  const renames = readSettings(root, LABELS_FILE, readRenames);
  const named = (role: string): string => renames.get(word(role)) ?? role;
  const stamp = JSON.stringify([...renames]);
  // Where two roles share a label, the one that stops a ticket comes later here, and wins.
  const statuses = new Map([...[...STATUSES].map(([role, means]) => [word(named(role)), means] as const), ...STATUSES]);

  return features.map((feature) => {
    const plain = plainLayout(join(feature, "issues"), named(queueLabel), named("ready-for-human"), statuses);
    const prefix = `${basename(resolve(root, feature))}-`;
    const idOf = (file: string): string => prefix + (numberOf(basename(file)) ?? basename(file).replace(/\.\w+$/, ""));
    return {
      ...plain,
      prefix,
      settingsFile: LABELS_FILE,
      stamp,
      idOf,
      parse(file, saved) {
        const ticket = plain.parse(file, saved);
        const [, number = "", title] = /^(\S+?) ?(?:[—–:]|--? |\. ) ?(.+)/.exec(ticket.title) ?? [];
        const id = idOf(file);
        return { ...ticket, id, title: title && id === prefix + numberOf(number) ? title : ticket.title };
      },
      draft(number, title, body, labels = []) {
        const padded = numberOf(String(number));
        const labelled = labels.length > 0 ? `**Labels:** ${labels.join(", ")}\n\n` : "";
        return {
          name: `${padded}-${slug(title)}.md`,
          text: `# ${padded} — ${withoutMarkers(title)}\n\n**Status:** ${named("needs-triage")}\n\n${labelled}${body}\n`,
        };
      },
    };
  });
}

/** `3`, `03` and `003` are all `03`. A ticket that was slipped in later may be `03a` or `03.1`. */
function numberOf(name: string): string | undefined {
  const [, digits, part = ""] = NUMBER.exec(name) ?? [];
  return digits && digits.padStart(2, "0") + part.toLowerCase();
}

/** The table's first column is the skills' name for a label, and its second is the project's. */
function readRenames(text: string): Map<string, string> {
  const renames = new Map<string, string>();
  for (const line of readBody(text).lines) {
    if (!line.prose.includes("|")) continue;
    const [role, label] = line.text
      .replace(/^\s*\|/, "")
      .split("|", 2)
      .map((cell) => (/`([^`]+)`/.exec(cell)?.[1] ?? cell.replaceAll("*", "")).trim());
    // A dash or a remark in brackets says that the project has no such label.
    if (role && label && !/^([-–—(_]|n\/a$|none$)/i.test(label) && !renames.has(word(role)))
      renames.set(word(role), label);
  }
  return renames;
}
