// A layout is one set of ticket files that share their numbers, and the way in which they are spelled.

import { type Dirent, readdirSync, type Stats, statSync } from "node:fs";
import { resolve } from "node:path";
import { Failure, messageOf } from "../../failure.ts";
import { normalized, readTextFile } from "../../text-file.ts";
import type { NewStatus, Ticket } from "../ticket.ts";

/** Every path is from the repository's root. */
export interface Layout {
  /** New tickets go in the first. */
  folders: [string, ...string[]];
  /** What makes a number an id: `billing-` or `TASK-`. */
  prefix: string;
  /** The file that its words came from, or would come from. */
  settingsFile?: string;
  /** Those words. Its tickets are read again when they change. */
  stamp: string;
  hint: string;
  /** The id that a file's name suggests. */
  idOf(file: string): string;
  /** Its blockers are as typed. */
  parse(file: string, saved: string): Ticket;
  withStatus(saved: string, status: NewStatus): string;
  withNote(saved: string, note: string): string;
  /** A ticket that is not queued. */
  draft(number: number, title: string, body: string, labels?: string[]): { name: string; text: string };
}

const NOT_A_TICKET =
  /^\.|^readme\b|^(index|agents|claude)\.|^(0*[_-])?((ticket|issue|task|bug|feature)[_-])?template\.|\.template\./i;
const FEATURE_NOTES = /(^|\/)issues\/(spec|map|prd)\.md$/i;

export function ticketFiles(root: string, folder: string): string[] {
  return entriesOf(resolve(root, folder))
    .filter(({ name }) => /\.(md|markdown)$/i.test(name) && !NOT_A_TICKET.test(name))
    .map(({ name }) => (folder === "." ? name : `${folder}/${name}`))
    .filter((file) => !FEATURE_NOTES.test(file));
}

/** A folder that is missing is empty. One that cannot be read is an error, and never an empty queue. */
export function entriesOf(path: string): Dirent[] {
  return isFolder(path) ? readdirSync(path, { withFileTypes: true }) : [];
}

export function isFolder(path: string): boolean {
  return statIfAny(path)?.isDirectory() ?? false;
}

/** Reading the file then says what is wrong with it, and the other tickets go on. */
export function statIfAny(path: string): Stats | undefined {
  try {
    return statSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

/** No ticket's state is known without its layout's settings, so a fault in them is an error. */
export function readSettings<T>(root: string, file: string, parse: (text: string) => T): T {
  const path = resolve(root, file);
  try {
    return parse(statIfAny(path) ? normalized(readTextFile(path)) : "");
  } catch (error) {
    throw new Failure(`${file}: ${messageOf(error)}`);
  }
}

export function slug(title: string): string {
  const words = title.toLowerCase().replace(/[^a-z0-9]+/g, "-");
  return words.slice(0, 40).replace(/^-|-$/g, "") || "follow-up";
}

/** Text that can neither open an HTML comment nor pass for one of Backlog.md's markers. */
export function withoutMarkers(text: string): string {
  return text.replaceAll("<!--", "&lt;!--");
}
