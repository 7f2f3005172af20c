// Reads one Markdown ticket, and writes a status or a note into it with every other byte left alone.

import { basename } from "node:path";
import { digest } from "../digest.ts";
import { Failure } from "../failure.ts";
import { normalized } from "../text-file.ts";
import { BLOCKER_KEY, fieldKey, type Header, valuesOf } from "./front-matter.ts";
import { inLineEndsOf, openSaved, splice, withValue } from "./layouts/edits.ts";
import { type Body, type BodyField, blockerLines, bodyFields, firstHeading, keyOf, readBody } from "./markdown.ts";
import { bareId, fingerprint, type Status, type Ticket } from "./ticket.ts";

export type Statuses = Map<string, Status>;

export const STATUSES: Statuses = new Map([
  ["readyforagent", "idle"],
  ["needstriage", "idle"],
  ["needsinfo", "idle"],
  ["done", "done"],
  ["closed", "done"],
  ["resolved", "done"],
  ["wontfix", "dropped"],
  ["notplanned", "dropped"],
  ["readyforhuman", "held"],
]);
export const PRIORITIES: Map<string, number> = new Map(Object.entries({ high: 0, med: 1, medium: 1, low: 2 }));

/** One spelling for a status, a label or a priority. */
export const word = (typed: string): string => fieldKey(typed).replace(/[`*’]|\.$/g, "");

/** Each label once, less the marks that were typed around it. */
export function labelNames(typed: string[]): string[] {
  return [...new Set(typed.flatMap((label) => /[^\s`*"'[](?:.*[^\s`*"'\]])?/s.exec(label.toLowerCase())?.[0] ?? []))];
}

interface Parts extends Body {
  header?: Header;
  /** Where the body starts in the file. */
  bodyAt: number;
}

function split(saved: string): Parts {
  const { header, body, bodyAt } = openSaved(saved);
  return { ...readBody(body), header, bodyAt };
}

export function checkedId(id: string): string {
  if (!/^[^\p{C}]{1,200}$/u.test(id)) throw new Failure("its id must be one short line");
  return id;
}

export function idFromName(file: string): string {
  const name = basename(file).replace(/\.(md|markdown)$/i, "");
  return bareId(/^#?\d+(?![\p{L}\d])/u.exec(name)?.[0] ?? name);
}

/** Its blockers are as typed. The tracker turns them into ids, since only it knows the other tickets. */
export function parseTicket(file: string, saved: string, queueLabel: string, statuses = STATUSES): Ticket {
  const text = normalized(saved);
  const parts = split(text);
  const { header, lines } = parts;
  const inBody = fieldsInBody(parts, queueLabel, statuses);
  const all = (key: string): string[] => {
    const values = valuesOf(header, key);
    return values.length > 0 ? values : inBody.flatMap((field) => (field.key === key ? [field.value] : [])).slice(0, 1);
  };
  const one = (key: string): string | undefined => all(key)[0];

  const id = checkedId(bareId(one("id") ?? idFromName(file)));
  const title = (one("title") ?? firstHeading(lines) ?? basename(file)).replace(/\s+/g, " ").trim();
  const labels = ["labels", "label", "tags"].flatMap(all).flatMap((item) => item.split(","));
  const status = statusOf(word(one("status") ?? ""), labels.map(word), word(queueLabel), statuses);
  const priority = PRIORITIES.get(word(one("priority") ?? "medium"));
  if (status === "queued") {
    if (priority === undefined) throw new Failure(`its priority must be high, medium or low, not "${one("priority")}"`);
    checkNothingHidden(parts);
  }

  return {
    id,
    title,
    text,
    file,
    status,
    priority: priority ?? 1,
    blockers: [
      ...(header?.fields ?? []).flatMap(({ key, values }) => (BLOCKER_KEY.test(key) ? values : [])),
      ...blockerLines(lines),
    ],
    labels: labelNames(labels),
    model: one("model"),
    runtime: one("runtime"),
    fingerprint: fingerprint(basename(file), title, specification(parts)),
    revision: digest(text),
  };
}

/** The status wins, since that is what the kit writes. Among labels, one that says "stop" wins. */
function statusOf(status: string, labels: string[], queueLabel: string, statuses: Statuses): Status {
  if (status === queueLabel) return "queued";
  const said = statuses.get(status) ?? "idle";
  if (said !== "idle") return said;
  const stop = labels.map((label) => statuses.get(label)).find((it) => it === "held" || it === "dropped");
  return stop ?? (labels.includes(queueLabel) ? "queued" : "idle");
}

/**
 * After front matter or in a section, a line such as "Model: User" is the ticket's prose, and not a field.
 * A status counts anywhere, unless it is prose such as "Status: 404".
 */
function fieldsInBody({ header, lines }: Parts, queueLabel: string, statuses: Statuses): BodyField[] {
  const isStatus = (typed: string): boolean => statuses.has(typed) || typed === word(queueLabel);
  return bodyFields(lines).filter(
    ({ key, value, atTop }) => (atTop && !header) || (key === "status" && isStatus(word(value))),
  );
}

function checkNothingHidden({ lines, unclosed }: Parts): void {
  if (!unclosed) return;
  const hidden = lines.slice(unclosed.line + 1).map((line) => ({ ...line, prose: line.text }));
  if (blockerLines(hidden).length > 0)
    throw new Failure(`a code block or comment is never closed, and hides a blocker; end it with ${unclosed.closer}`);
}

/** The body less its comments and its status. A block that is left open counts as closed, as a write leaves it. */
function specification({ lines, unclosed }: Parts): string {
  return [...lines.filter((line) => keyOf(line) !== "status").map(({ text }) => text), unclosed?.closer].join("\n");
}

export function withStatus(saved: string, status: string, queueLabel: string, statuses = STATUSES): string {
  const parts = split(saved);
  const { header, lines, unclosed, bodyAt } = parts;
  const inBody = fieldsInBody(parts, queueLabel, statuses).find(({ key }) => key === "status");
  if (header && (!inBody || header.fields.some(({ key }) => key === "status")))
    return withValue(saved, header, "status", status);
  if (inBody) return splice(saved, bodyAt + inBody.at, inBody.value.length, status);
  const key = lines.some((line) => keyOf(line) && line.text.startsWith("**")) ? "**Status:**" : "Status:";
  const last = lines.findLast(({ text }) => text.trim());
  if (!last) return splice(saved, 0, 0, `${key} ${status}\n\n`);
  return splice(saved, last.at + last.text.trimEnd().length, 0, `${closing(unclosed)}\n\n${key} ${status}`);
}

export function withNote(saved: string, note: string): string {
  const { hasComments, unclosed } = split(saved);
  const before = `${closing(unclosed)}\n${hasComments ? "" : "\n## Comments\n"}`;
  return saved + inLineEndsOf(saved, `${before.slice(/[\r\n]$/.test(saved) ? 1 : 0)}\n${note.trim()}\n`);
}

function closing(unclosed: Body["unclosed"]): string {
  return unclosed ? `\n${unclosed.closer}` : "";
}
