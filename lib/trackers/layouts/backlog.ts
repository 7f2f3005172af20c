// Backlog.md's layout: backlog/tasks/task-12 - Title.md. Its tool drops keys that it does not know, and has no status
// for "queued" or "held", so those are labels. Its `onStatusChange` is a shell command, and is never read.

import { basename, join } from "node:path";
import { digest } from "../../digest.ts";
import { Failure } from "../../failure.ts";
import { normalized } from "../../text-file.ts";
import { BLOCKER_KEY, fieldKey, readFrontMatter, valuesOf } from "../front-matter.ts";
import { fingerprint, type Status } from "../ticket.ts";
import { checkedId, labelNames, PRIORITIES, STATUSES, word } from "../ticket-file.ts";
import { inLineEndsOf, openSaved, withLabel, withValue, yamlText } from "./edits.ts";
import { type Layout, readSettings, slug, withoutMarkers } from "./layout.ts";

const [BEGIN, END] = ["<!-- COMMENTS:BEGIN -->", "<!-- COMMENTS:END -->"];
const USUAL_STATUSES = ["To Do", "In Progress", "Done"];
/** A write may read the front matter again for each label that it takes off. */
const MAX_LABELS = 100;
const STOP_LABELS = [...STATUSES].flatMap(([label, means]) => (/held|dropped/.test(means) ? [label] : []));

/** One key at a time, since the tool itself accepts a file that is not YAML as a whole. */
export function backlogSetting(text: string, key: string): string[] {
  const entries = text.split(/\n(?=[^\s#\]-])/).filter((entry) => /^[^:\n]*:/.test(entry));
  const entry = entries.findLast((it) => fieldKey(it.slice(0, it.indexOf(":"))) === fieldKey(key));
  try {
    return entry ? valuesOf(readFrontMatter(`---\n${entry}\n---`).header, fieldKey(key)) : [];
  } catch {
    throw new Failure(`${key} is not valid YAML`);
  }
}

function readConfig(text: string) {
  const list = (key: string): string[] => backlogSetting(text, key);
  const listed = list("statuses");
  const statuses = listed.length > 0 ? listed : USUAL_STATUSES;
  if (statuses.length < 2) throw new Failure('statuses must list two or more, such as ["To Do", "Done"]');
  const done = statuses.findLast((status) => STATUSES.get(word(status)) !== "dropped") ?? "Done";
  return {
    open: [...list("default_status"), ...statuses].find((status) => word(status) !== word(done)) ?? "To Do",
    done,
    hasStatuses: listed.length > 0,
    priorities: list("priorities").map(word),
    prefix: `${list("task_prefix")[0]?.match(/^\p{L}+$/u)?.[0] ?? "task"}-`.toUpperCase(),
    digits: Math.min(Number(list("zero_padded_ids")[0]) || 0, 10),
  };
}

export function backlogLayout(root: string, folder: string, settingsFile: string, queueLabel: string): Layout {
  const config = readSettings(root, settingsFile, readConfig);
  const [tasks, completed] = [join(folder, "tasks"), join(folder, "completed")];
  const [queued, done] = [word(queueLabel), word(config.done)];

  function idOf(file: string): string {
    const [id, prefix, number = "", part = ""] = /^(\p{L}+-)?(\d+)((?:\.\d+)*)/u.exec(basename(file)) ?? [];
    if (!id) return basename(file).replace(/\.\w+$/, "");
    return prefix ? id.toUpperCase() : config.prefix + number.padStart(config.digits, "0") + part;
  }

  function statusOf(file: string, status: string, labels: string[]): Status {
    const said = [status, ...labels].map((typed) => STATUSES.get(typed));
    if (said.includes("dropped")) return "dropped";
    if (status === done || file.startsWith(`${completed}/`)) return "done";
    return labels.includes("readyforhuman") ? "held" : labels.includes(queued) ? "queued" : "idle";
  }

  /** A project's own priorities are listed from the highest down. */
  function priorityOf(typed: string): number | undefined {
    const rank = config.priorities.indexOf(typed);
    return PRIORITIES.get(typed) ?? (rank < 0 ? undefined : 1 + Math.sign(2 * rank + 1 - config.priorities.length));
  }

  return {
    folders: [tasks, completed],
    prefix: config.prefix,
    settingsFile,
    stamp: JSON.stringify(config),
    hint: `Add one with: backlog task create "Its title" -l ${queueLabel}`,
    idOf,

    parse(file, saved) {
      const text = normalized(saved);
      const { header, body } = readFrontMatter(text);
      if (!header) throw new Failure("it has no front matter, so it is not a Backlog.md task");
      const one = (key: string): string | undefined => valuesOf(header, key)[0];
      const labels = valuesOf(header, "labels").flatMap((item) => item.split(",").map((label) => label.trim()));
      if (labels.length > MAX_LABELS) throw new Failure(`it has more than ${MAX_LABELS} labels`);
      const chosen = (key: string): string | undefined =>
        one(key) ?? labels.find((label) => label.toLowerCase().startsWith(`${key}:`))?.replace(/^\w+:\s*/, "");
      const title = (one("title") ?? basename(file)).replace(/\s+/g, " ");
      const status = statusOf(file, word(one("status") ?? ""), labels.map(word));
      const priority = priorityOf(word(one("priority") ?? "medium"));
      const isUsual = USUAL_STATUSES.map(word).includes(word(one("status") ?? config.open));
      if (status === "queued" && !config.hasStatuses && !isUsual)
        throw new Failure(`its status "${one("status")}" may mean done; list the statuses in ${settingsFile}`);
      if (status === "queued" && priority === undefined)
        throw new Failure(`its priority must be high, medium, low or one in ${settingsFile}, not "${one("priority")}"`);
      return {
        id: checkedId(one("id") ?? idOf(file)),
        title,
        text,
        file,
        status,
        priority: priority ?? 1,
        blockers: header.fields.flatMap(({ key, values }) => (BLOCKER_KEY.test(key) ? values : [])),
        // These two are its status.
        labels: labelNames(labels).filter((label) => ![queued, "readyforhuman"].includes(word(label))),
        model: chosen("model"),
        runtime: chosen("runtime"),
        fingerprint: fingerprint(basename(file), title, withoutNotes(body)),
        revision: digest(text),
      };
    },

    withStatus(saved, status) {
      const { header } = openSaved(saved);
      if (!header) throw new Failure("it has no front matter");
      if (status === "done") return withValue(saved, header, "status", config.done);
      if (status !== "queued") return withLabel(saved, "ready-for-human", word, [queued]);
      const now = word(valuesOf(header, "status")[0] ?? "");
      const isClosed = now === done || STATUSES.get(now) === "dropped";
      const opened = isClosed ? withValue(saved, header, "status", config.open) : saved;
      return withLabel(opened, queueLabel, word, STOP_LABELS);
    },

    withNote(saved, note) {
      // To the tool, a line of dashes would end the comment, and a heading would start a section.
      const safe = withoutMarkers(note.trim())
        .replace(/^[ \t]*---[ \t]*$/gm, "- - -")
        .replace(/##(?= )/g, "\\#\\#");
      const comment = `author: Nightcrew\ncreated: ${timestamp()}\n---\n${safe}\n---\n`;
      const end = notesIn(saved)?.end;
      if (end) return saved.slice(0, end) + inLineEndsOf(saved, `\n${comment}`) + saved.slice(end);
      const gap = /[\r\n]$/.test(saved) ? "\n" : "\n\n";
      return saved + inLineEndsOf(saved, `${gap}## Comments\n\n${BEGIN}\n${comment}${END}\n`);
    },

    draft(number, title, body, labels = []) {
      const id = idOf(String(number));
      const text = `---
id: ${id}
title: ${JSON.stringify(title)}
status: ${yamlText(config.open)}
assignee: []
created_date: '${timestamp()}'
labels:
  - ${["needs-triage", ...labels].join("\n  - ")}
dependencies: []
---

## Description

<!-- SECTION:DESCRIPTION:BEGIN -->
${withoutMarkers(body)}
<!-- SECTION:DESCRIPTION:END -->
`;
      return { name: `${id.toLowerCase()} - ${slug(title)}.md`, text };
    },
  };
}

function timestamp(): string {
  return new Date().toISOString().slice(0, 16).replace("T", " ");
}

/** Where the markers around a task's comments start. Other sections may follow them. */
function notesIn(text: string): { begin: number; end: number } | undefined {
  const end = text.lastIndexOf(END);
  const begin = text.lastIndexOf(BEGIN, end);
  return begin >= 0 && /[\r\n]/.test(text.charAt(end - 1)) ? { begin, end } : undefined;
}

function withoutNotes(body: string): string {
  const notes = notesIn(body);
  const rest = notes ? body.slice(0, notes.begin) + body.slice(notes.end + END.length) : body;
  return rest.replace(/^## Comments *$/gm, "");
}
