// Reads one Markdown ticket, and writes a status or a note into it with every other byte left alone.

import { basename } from "node:path";
import { digest } from "../digest.ts";
import { Failure } from "../failure.ts";
import { normalized } from "../text-file.ts";
import { BLOCKER_KEY, fieldKey, type Header, readFrontMatter, valueSpan } from "./front-matter.ts";
import { type Body, type BodyField, blockerLines, bodyFields, firstHeading, keyOf, readBody } from "./markdown.ts";
import { bareId, fingerprint, type Status, type Ticket } from "./ticket.ts";

const STATUSES = new Map<string, Status>([
  ["done", "done"],
  ["closed", "done"],
  ["resolved", "done"],
  ["wontfix", "dropped"],
  ["notplanned", "dropped"],
  ["readyforhuman", "held"],
]);
const PRIORITIES = new Map(Object.entries({ high: 0, med: 1, medium: 1, low: 2 }));

const word = (typed: string): string => fieldKey(typed).replace(/[`*’]|\.$/g, "");

interface Parts extends Body {
  header?: Header;
  /** Where the body starts in the file. */
  bodyAt: number;
}

function split(saved: string): Parts {
  // CRLF becomes a space and LF, so that every offset is also one in the saved file.
  const text = saved.replace(/^\uFEFF/, "").replace(/\r\n?/g, (end) => "\n".padStart(end.length));
  const { header, body } = readFrontMatter(text);
  return { ...readBody(body), header, bodyAt: text.length - body.length };
}

export function idFromName(file: string): string {
  const name = basename(file).replace(/\.(md|markdown)$/i, "");
  return bareId(/^#?\d+(?![\p{L}\d])/u.exec(name)?.[0] ?? name);
}

/** Its blockers are as typed. The tracker turns them into ids, since only it knows the other tickets. */
export function parseTicket(file: string, saved: string, queueLabel: string): Ticket {
  const text = normalized(saved);
  const parts = split(text);
  const { header, lines } = parts;
  const fields = fieldsOf(parts, queueLabel);
  const all = (key: string): string[] => {
    if (header && header.fields.filter((field) => field.key === key).length > 1)
      throw new Failure(`the front matter sets ${key} twice; keep one of them`);
    return fields.find((field) => field.key === key && field.values.length > 0)?.values ?? [];
  };
  const one = (key: string): string | undefined => all(key)[0];

  const id = bareId(one("id") ?? idFromName(file));
  if (!/^[^\p{C}]{1,200}$/u.test(id)) throw new Failure("its id must be one short line");
  const title = (one("title") ?? firstHeading(lines) ?? basename(file)).replace(/\s+/g, " ").trim();
  const labels = ["labels", "label", "tags"].flatMap(all).flatMap((item) => item.split(","));
  const status = statusOf(word(one("status") ?? ""), labels.map(word), word(queueLabel));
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
    model: one("model"),
    runtime: one("runtime"),
    fingerprint: fingerprint(basename(file), title, specification(parts)),
    revision: digest(text),
  };
}

/** The status wins, since that is what the kit writes. Among labels, one that says "stop" wins. */
function statusOf(status: string, labels: string[], queueLabel: string): Status {
  if (status === queueLabel) return "queued";
  const stop = labels.map((label) => STATUSES.get(label)).find((said) => said === "held" || said === "dropped");
  return STATUSES.get(status) ?? stop ?? (labels.includes(queueLabel) ? "queued" : "idle");
}

/** Front matter comes first. A line such as "Model: User" further down is the ticket's prose, and not a field. */
function fieldsOf(parts: Parts, queueLabel: string): { key: string; values: string[] }[] {
  const inBody = fieldsInBody(parts, queueLabel).map(({ key, value }) => ({ key, values: [value] }));
  return [...(parts.header?.fields ?? []), ...inBody];
}

/** A status counts anywhere, unless it is prose such as "Status: 404". */
function fieldsInBody({ header, lines }: Parts, queueLabel: string): BodyField[] {
  const isStatus = (typed: string): boolean =>
    STATUSES.has(typed) || [word(queueLabel), "needstriage", "needsinfo"].includes(typed);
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

export function withStatus(saved: string, status: string, queueLabel: string): string {
  const parts = split(saved);
  const { header, lines, unclosed, bodyAt } = parts;
  const splice = (at: number, length: number, text: string): string => {
    const start = at + Number(saved.startsWith("\uFEFF"));
    return saved.slice(0, start) + inLineEndsOf(saved, text) + saved.slice(start + length);
  };

  const inHeader = header?.fields.find(({ key }) => key === "status");
  if (inHeader) {
    const { at, length } = valueSpan(inHeader);
    return splice(at, length, length > 0 ? status : ` ${status}`);
  }
  const inBody = fieldsInBody(parts, queueLabel).find(({ key }) => key === "status");
  if (inBody) return splice(bodyAt + inBody.at, inBody.value.length, status);
  if (header) return splice(header.at, 0, `${header.indent}status: ${status}\n`);
  const last = lines.findLast(({ text }) => text.trim());
  if (!last) return splice(0, 0, `Status: ${status}\n\n`);
  return splice(last.at + last.text.trimEnd().length, 0, `${closing(unclosed)}\n\nStatus: ${status}`);
}

export function withNote(saved: string, note: string): string {
  const { hasComments, unclosed } = split(saved);
  const before = `${closing(unclosed)}\n${hasComments ? "" : "\n## Comments\n"}`;
  return saved + inLineEndsOf(saved, `${before.slice(/[\r\n]$/.test(saved) ? 1 : 0)}\n${note.trim()}\n`);
}

function closing(unclosed: Body["unclosed"]): string {
  return unclosed ? `\n${unclosed.closer}` : "";
}

function inLineEndsOf(saved: string, text: string): string {
  return text.replace(/\r\n?|\n/g, /\r\n?|\n/.exec(saved)?.[0] ?? "\n");
}
