// What would waste a night: tickets that can never start, and tickets that do not say when they are finished.

import type { Entry } from "../queue.ts";
import { some } from "../terminal.ts";
import { normalized } from "../text-file.ts";
import { readBody } from "../trackers/markdown.ts";
import { idKey, type Listing, type Ticket } from "../trackers/ticket.ts";

export interface Finding {
  kind: "cycle" | "unknown-blocker" | "no-criteria";
  id: string;
  file: string;
  message: string;
}

const TITLE = /^ {0,3}(?:(#{1,6})\s|\*\*[^*]+\*\*:?\s*$|[\w -]{1,30}:\s*$)/;
const CRITERIA =
  /^[\s#*_-]{0,12}(?:acceptance(?:[ _-]?(?:criteria|tests?))?|success criteria|done when|definition of done)[*_ ]{0,4}(?::|$|\([^()]*\))/i;
const CHECKBOX = /^\s*(?:[-*+]|\d+[.)])\s+\[[ x]\]\s+\S/i;

/** `whole` gives all of a ticket, where the listing may have left out its comments. */
export async function lintQueue(
  entries: Entry[],
  { problems, outside }: Omit<Listing, "tickets">,
  whole: (ticket: Ticket) => Promise<Ticket | undefined>,
  isStory: (ticket: Ticket) => boolean,
): Promise<Finding[]> {
  const open = entries.filter(({ state, ticket }) => state !== "done" && ticket.status !== "dropped");
  const known = new Set([...entries.map(({ ticket }) => ticket.id), ...problems.map(({ id = "" }) => id)].map(idKey));
  const findings = cycles(open);
  for (const { ticket, blockedBy } of open) {
    for (const id of blockedBy) {
      const { status = "unknown", reason } = outside?.get(id) ?? {};
      const why = reason ? ` (${reason})` : "";
      if (status === "unknown" && !known.has(idKey(id)))
        findings.push(finding("unknown-blocker", ticket, `it waits for "${id}", which is no known ticket${why}`));
    }
  }
  for (const { ticket } of open) {
    // A story's first step writes them.
    if (isStory(ticket)) continue;
    if (!hasCriteria(ticket.text) && !hasCriteria((await whole(ticket))?.text ?? ""))
      findings.push(finding("no-criteria", ticket, 'it has no checklist and no "Acceptance criteria" section'));
  }
  return findings;
}

function finding(kind: Finding["kind"], { id, file }: Ticket, message: string): Finding {
  return { kind, id, file, message };
}

/** One finding for each blocker that closes a cycle, so that none is left once those are removed. */
function cycles(open: Entry[]): Finding[] {
  const unseen = new Map(open.map((entry) => [entry.ticket.id, entry]));
  const findings: Finding[] = [];
  // No recursion, since a chain can be thousands long.
  const path: { ticket: Ticket; left: string[] }[] = [];
  const depths = new Map<string, number>();
  const enter = ({ ticket, blockedBy }: Entry): void => {
    unseen.delete(ticket.id);
    depths.set(ticket.id, path.length);
    path.push({ ticket, left: blockedBy.toReversed() });
  };
  for (const start of unseen.values()) {
    enter(start);
    for (let step = path.at(-1); step; step = path.at(-1)) {
      const id = step.left.pop();
      if (id === undefined) {
        depths.delete(step.ticket.id);
        path.pop();
        continue;
      }
      const [next, depth] = [unseen.get(id), depths.get(id)];
      if (next) enter(next);
      if (depth === undefined) continue;
      const ids = path.slice(depth).map(({ ticket }) => ticket.id);
      const message = ids.length > 1 ? `it waits for ${id}, in the cycle ${some(ids, 10)}` : "it waits for itself";
      findings.push(finding("cycle", step.ticket, message));
    }
  }
  return findings;
}

/** A checklist, or any words under a title such as "Acceptance criteria". Of the comments, only an agent brief counts. */
export function hasCriteria(text: string): boolean {
  // Backlog.md copies the project's definition of done into every task.
  const own = normalized(text).replace(/^## Definition of Done\s*<!-- DOD:BEGIN -->[^<]*/m, "");
  return own.split(/^(?=#{1,3} Agent Brief\b)/im).some((part) => {
    let section: "criteria" | "blockers" | undefined;
    let level = 0;
    for (const { text, prose } of readBody(part).lines) {
      const [title, hashes = "#######"] = TITLE.exec(prose) ?? [];
      const [name] = CRITERIA.exec(prose) ?? [];
      if (name) [section, level] = ["criteria", hashes.length];
      else if (title && (section !== "criteria" || hashes.length <= level))
        section = /blocked|blockers|depends/i.test(prose) ? "blockers" : undefined;
      if (section !== "blockers" && CHECKBOX.test(prose)) return true;
      // A code block has no prose, and may well be the criteria.
      const words = name ? prose.slice(name.length) : title ? "" : (prose || text).replace(/\[x\]/i, "");
      if (section === "criteria" && /[\p{L}\d\0]/u.test(words)) return true;
    }
    return false;
  });
}
