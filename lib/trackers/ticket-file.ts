// Reads one Markdown ticket, and writes a status or a note into it with every other byte left alone.

import { basename } from "node:path";
import { digest } from "../digest.ts";
import { Failure } from "../failure.ts";
import { normalized } from "../text-file.ts";
import { type Fields, fieldKey, readFrontMatter } from "./front-matter.ts";
import { blockerLines, fieldLines, firstHeading, prose } from "./markdown.ts";
import { fingerprint, type Status, type Ticket } from "./ticket.ts";

const STATUSES: Record<string, Status> = {
  done: "done",
  closed: "done",
  resolved: "done",
  wontfix: "dropped",
  notplanned: "dropped",
  readyforhuman: "held",
};
const PRIORITIES: Record<string, number> = { high: 0, med: 1, medium: 1, low: 2 };

const word = (typed: string): string => fieldKey(typed).replace(/[`*"'’]|\.$/g, "");

export function idFromName(file: string): string {
  const name = basename(file).replace(/\.(md|markdown)$/i, "");
  return /^0*(\d+)(?![\p{L}\d])/u.exec(name)?.[1] ?? name;
}

/** Its blockers are as typed. The tracker turns them into ids, since only it knows the other tickets. */
export function parseTicket(file: string, saved: string, queueLabel: string): Ticket {
  const text = normalized(saved);
  const { fields: header, body } = readFrontMatter(text);
  const fields = withBodyFields(header, body);
  const one = (key: string): string | undefined => fields.get(key)?.[0];
  const labels = ["labels", "label", "tags"].flatMap((key) => fields.get(key) ?? []).flatMap((item) => item.split(","));

  const id = one("id")?.replace(/^#?0*(?=\d+$)/, "") ?? idFromName(file);
  if (!/^[^\p{C}]{1,200}$/u.test(id)) throw new Failure("its id must be one short line");
  const title = (one("title") ?? firstHeading(body) ?? basename(file)).replace(/\s+/g, " ");
  const statuses = [one("status") ?? "", ...labels].map(word);
  const isQueued = statuses.includes(word(queueLabel));
  const status = lookUp(STATUSES, word(one("status") ?? "")) ?? (isQueued ? "queued" : "idle");
  const priority = lookUp(PRIORITIES, word(one("priority") ?? "medium"));
  if (priority === undefined && status === "queued")
    throw new Failure(`its priority must be high, medium or low, not "${one("priority")}"`);

  return {
    id,
    title,
    text,
    file,
    status,
    priority: priority ?? 1,
    blockers: [
      ...["blockedby", "dependson", "dependencies"].flatMap((key) => header?.get(key) ?? []),
      ...blockerLines(body),
    ],
    model: one("model"),
    runtime: one("runtime"),
    fingerprint: fingerprint(basename(file), title, specification(body)),
    revision: digest(text),
  };
}

function lookUp<T>(table: Record<string, T>, key: string): T | undefined {
  return Object.hasOwn(table, key) ? table[key] : undefined;
}

/** Front matter wins. A line such as "Model: User" further down is the ticket's prose, and not a field. */
function withBodyFields(header: Fields | undefined, body: string): Fields {
  const fields: Fields = new Map([...(header ?? [])].filter(([, values]) => values.length > 0));
  const firstSection = prose(body).search(/\n#{2,6}[ \t]/);
  for (const { key, value, at } of fieldLines(body)) {
    const atTop = !header && (firstSection < 0 || at < firstSection);
    if (value && !fields.has(key) && (atTop || key === "status")) fields.set(key, [value.replace(/^[`[]|[`\]]$/g, "")]);
  }
  return fields;
}

/** The body less its comments and its status line. */
function specification(body: string): string {
  return body.slice(0, prose(body).length).replace(/^\W*status\W*:.*$/gim, "");
}

export function withStatus(saved: string, status: string): string {
  const eol = lineEnd(saved);
  const [header = "", opening = ""] = /^(\s*---(?!-)[^\r\n]*(?:\r\n?|\n))(?:[\s\S]*?[\r\n])??---/.exec(saved) ?? [];
  const splice = (at: number, length: number, text: string): string =>
    saved.slice(0, at) + text + saved.slice(at + length);

  const inHeader =
    /^(["']?status["']?[ \t]*:[ \t]*(?:\r?\n[ \t]+(?:- )?)?(?:\[[ \t]*)?["']?)([^\r\n#"'\]]*?)["'\]]*[ \t]*(?:#.*)?$/im.exec(
      header,
    );
  if (inHeader?.[1]) {
    const gap = inHeader[1].endsWith(":") && !inHeader[2] ? " " : "";
    const beforeComment = !inHeader[2] && saved[inHeader.index + inHeader[1].length] === "#" ? " " : "";
    return splice(inHeader.index + inHeader[1].length, inHeader[2]?.length ?? 0, gap + status + beforeComment);
  }
  const start = header.length || Number(saved.startsWith("\uFEFF"));
  const inBody = fieldLines(saved.slice(start)).find(({ key, value }) => key === "status" && value);
  if (inBody)
    return splice(
      start + inBody.at,
      inBody.value.length,
      inBody.value.replace(/[^`*]+/, () => status),
    );
  if (header) return splice(opening.length, 0, `status: ${status}${eol}`);
  const end = start + prose(saved.slice(start)).trimEnd().length;
  return splice(end, 0, `${eol}${eol}Status: ${status}`);
}

export function withNote(saved: string, note: string): string {
  const hasComments = prose(saved).length < saved.length;
  const added = `${/[\r\n]$/.test(saved) ? "" : "\n"}${hasComments ? "" : "\n## Comments\n"}\n${note.trim()}\n`;
  return saved + added.replace(/\r\n?|\n/g, lineEnd(saved));
}

function lineEnd(saved: string): string {
  return /\r\n?|\n/.exec(saved)?.[0] ?? "\n";
}
