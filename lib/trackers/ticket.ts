// A ticket, and what the steps ask of a tracker. The steps never know which tracker is in use.

import { digest } from "../digest.ts";
import { fieldKey } from "./front-matter.ts";

/** `dropped` is closed without being done, and so keeps blocking. */
export type Status = "queued" | "held" | "done" | "dropped" | "idle";

export interface Ticket {
  id: string;
  title: string;
  /** All of it, comments included. */
  text: string;
  /** Its path from the repository's root or, on a remote tracker, its address. */
  file: string;
  /** The kit keeps it in the state folder, and the tracker knows nothing of it. Its `file` is an absolute path. */
  isOwn?: boolean;
  /** It came from `make agent-task`, and so never lands by itself. */
  task?: Task;
  status: Status;
  /** Why it is idle or held, where the tracker has more to say than that. */
  reason?: string;
  /** What a person has asked of an agent in reply to its last hold. */
  answer?: string;
  /** 0 is high, 1 is medium and 2 is low. */
  priority: number;
  /** Ids. One that names no ticket stays as it was typed. */
  blockers: string[];
  /** In lower case. A remote tracker gives only those that a trusted person applied, and only `read` is sure to give them. */
  labels?: string[];
  model?: string;
  runtime?: string;
  /** Changes when what is asked for changes, and not with the status or the comments. */
  fingerprint: string;
  /** Changes with any edit. */
  revision: string;
}

export interface Task {
  /** The branch that it continues, and that branch's commit when it began. */
  from?: { branch: string; commit: string };
  /** The address of the issue that it was read from. */
  issue?: string;
}

/** Every open ticket, or every one that an audit filed, open or closed. */
export type Survey = "open" | "proposed";

export interface Surveyed extends Ticket {
  /** Its author is not trusted, so its text is not for an agent until a person says so. */
  isOutside?: boolean;
  /** Why no agent would take it, even if it were queued. */
  obstacle?: string;
}

export interface Problem {
  file: string;
  message: string;
  /** The id that it probably has, so that a ticket in the middle of an edit is not taken for a deleted one. */
  id?: string;
}

export interface Listing {
  tickets: Ticket[];
  problems: Problem[];
  /** Blockers that are kept in another tracker, by the name that `blockers` has for them. */
  outside?: Map<string, Standing>;
}

export interface Standing {
  status: Status | "unknown";
  /** Why it is unknown. */
  reason?: string;
}

/** `asked` is held with an agent's question. */
export type NewStatus = "queued" | "held" | "asked" | "done";

/** A call that cannot reach the tracker throws. It never answers as if there were no tickets. */
export interface Tracker {
  name: string;
  /** How to add a ticket, for when there is none. */
  hint: string;
  /** The queue and its blockers. It is called every second, so a remote tracker may answer from its last look. */
  list(): Promise<Listing>;
  /** One ticket as it is now, with all of it that an agent may read. Nothing, if there is no such ticket. */
  read(id: string): Promise<Ticket | undefined>;
  /** Tickets whether they are queued or not, and on a remote tracker without comments. It asks afresh each time. */
  survey(which: Survey): Promise<Surveyed[]>;
  /** Sets the status and adds the note, leaving the rest as it is. */
  update(ticket: Ticket, status: NewStatus, note?: string): Promise<void>;
  /** Files a ticket that no agent takes until a person queues it. Returns its id. */
  propose(title: string, body: string, origin: { id: string; file?: string }, criteria?: string[]): Promise<string>;

  /** Whether anyone at all can read what is filed. */
  isPublic?(): Promise<boolean>;
  /** Shows how the work is going, in place of what it showed before. */
  progress?(id: string, markdown: string, isWorking: boolean): Promise<void>;
  /** Shows the launcher's state. It is called every second, and resolves to whether a person has paused the queue. */
  heartbeat?(markdown: string): Promise<boolean>;
  /** For a tracker that lives in the repository: globs of its files, and a committed ticket's text once it is done. */
  files?: string[];
  closed?(file: string, text: string): string;
}

/** A space, a dash and an underscore are alike. */
export function hasLabel({ labels = [] }: Pick<Ticket, "labels">, name: string): boolean {
  return labels.some((label) => fieldKey(label) === fieldKey(name));
}

export function fingerprint(place: string, title: string, body: string): string {
  return [place, title, body].map((part) => digest(part.replace(/\s+/g, " ").trim(), 8)).join("-");
}

/** For a tracker that never reuses an id, so that a ticket stays the same one however it is edited. */
export function remoteFingerprint(id: string, title: string, body: string): string {
  return fingerprint(id, id, `${title}\n${body}`);
}

/** Of its place, title and body, an edited ticket keeps two. A new ticket that reuses the id does not. */
export function isSameTicket(a: string, b: string): boolean {
  const parts = b.split("-");
  return a.split("-").filter((part, i) => part === parts[i]).length >= 2;
}

/** A number less its # and its leading zeros, and any other id as it is. */
export function bareId(typed: string): string {
  return /^#? ?\d+$/.test(typed) ? typed.replace(/^[# 0]+(?=\d)/, "") : typed;
}

/** `12`, `#12` and `012` are one id, and so are `TASK-1` and `task-1`. */
export function idKey(id: string): string {
  return bareId(id.trim().replace(/^#/, "")).normalize().toLowerCase();
}

/** The id in a form that is safe in a ref, a file name and a command. */
export function slugOf(ticket: { id: string }): string {
  const safe = ticket.id
    .replace(/[^\w.-]+|\.\.+|\.lock$/g, "-")
    .replace(/^[.-]+|[.-]+$/g, "")
    .slice(0, 60);
  return safe === ticket.id ? safe : `${safe || "ticket"}-${digest(ticket.id, 6)}`;
}

export function branchOf(ticket: { id: string }): string {
  return `agent/${slugOf(ticket)}`;
}

/** `N=12`, quoted for the shell where the id needs it. */
export function named(ticket: { id: string }): string {
  return /^[\w.-]+$/.test(ticket.id) ? `N=${ticket.id}` : `N='${ticket.id.replaceAll("'", "'\\''")}'`;
}

/** An errand is journalled like a ticket, under an id of this form. */
export function errandId(errand: string): string {
  return `(${errand})`;
}

export function isErrandId(id: string): boolean {
  return /^\(\w+\)$/.test(id);
}
