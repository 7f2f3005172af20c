// The kit's own tickets, for work that is typed at a command. They are kept in the state folder, whatever the tracker.
// Each is a JSON file, so that nothing in its text can be taken for a status or a blocker.

import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import writeFileAtomic from "write-file-atomic";
import type { Config } from "../config/config.ts";
import { redact } from "../config/secrets.ts";
import { digest } from "../digest.ts";
import { Failure, messageOf } from "../failure.ts";
import { type Repo, tipOf } from "../git/repo.ts";
import { oneLine, plain } from "../terminal.ts";
import { fileTracker } from "./files.ts";
import { introOf, proposalText } from "./proposal.ts";
import {
  branchOf,
  idKey,
  type Listing,
  remoteFingerprint,
  type Status,
  type Task,
  type Ticket,
  type Tracker,
} from "./ticket.ts";

export interface Draft {
  /** Its id starts with this word, as in story-dark-mode. */
  kind: string;
  title: string;
  text: string;
  labels?: string[];
  status?: Status;
  task?: Task;
}

export interface Saved extends Required<Omit<Draft, "task">>, Pick<Draft, "task"> {
  id: string;
  /** Tells it from a ticket with the same id that has landed from another checkout. */
  key: string;
  /** The branch that it is for. */
  base: string;
  notes: string[];
  /** The texts that `text` has replaced. */
  earlier: string[];
}

type Place = Pick<Repo, "state">;

const folderOf = ({ state }: Place): string => join(state, "tickets");
const fileOf = (place: Place, id: string): string => join(folderOf(place), `${id}.json`);
const asJson = (saved: Saved): string => `${JSON.stringify(saved, undefined, 2)}\n`;

export function ownIds(place: Place): string[] {
  const names = existsSync(folderOf(place)) ? readdirSync(folderOf(place)) : [];
  return names.filter((name) => name.endsWith(".json")).map((name) => basename(name, ".json"));
}

export function readOwn(place: Place, typed: string): Saved | undefined {
  const id = idKey(typed);
  if (!/^[\w-]{1,80}$/.test(id) || !existsSync(fileOf(place, id))) return undefined;
  try {
    return { ...JSON.parse(readFileSync(fileOf(place, id), "utf8")), id };
  } catch (error) {
    throw new Failure(`${fileOf(place, id)} cannot be read (${messageOf(error)}); mend it or delete it`);
  }
}

/** Ticket files can have any name, so the kit's own keep clear of theirs. */
export async function idsInFiles({ root }: Repo, config: Config): Promise<string[]> {
  const listing = await fileTracker(root, config)
    .list()
    .catch(() => undefined);
  return listing?.tickets.map(({ id }) => id) ?? [];
}

/** Returns its id. `taken` are the ids of a tracker whose tickets can have any name. */
export async function addOwn(repo: Repo, draft: Draft, taken: string[] = []): Promise<string> {
  const { kind, title, text, labels = [], status = "queued", task } = draft;
  const words =
    title
      .normalize("NFKD")
      .replace(/\p{M}/gu, "")
      .toLowerCase()
      .match(/[a-z\d]+/g) ?? [];
  const name = words.join("-").replace(/^(.{20,40})-.*|^(.{40}).*/, "$1$2");
  // story-12 could be an issue in Linear.
  const stem = `${kind}-${/[a-z]/.test(name) ? name : `x${digest(title, 6)}`}`.replace(/-$/, "");
  const rest = { kind, title, text: redact(text), labels, status, task, base: repo.base, notes: [], earlier: [] };
  mkdirSync(folderOf(repo), { recursive: true });
  for (let n = 1; ; n++) {
    const id = n === 1 ? stem : `${stem}-${n}`;
    if (taken.map(idKey).includes(id) || (await tipOf(repo, branchOf({ id }))) || existsSync(fileOf(repo, id)))
      continue;
    writeFileSync(fileOf(repo, id), asJson({ id, key: randomUUID(), ...rest }), { flag: "wx", mode: 0o600 });
    return id;
  }
}

export function rewordOwn(place: Place, saved: Saved, text: string): void {
  const reworded = { ...saved, text: redact(text), earlier: [...saved.earlier, saved.text] };
  writeFileAtomic.sync(fileOf(place, saved.id), asJson(reworded));
}

function asTicket(repo: Repo, saved: Saved): Ticket {
  const { id, key, title, text, labels, status, task, base, notes } = saved;
  const isElsewhere = status === "queued" && base !== repo.base;
  return {
    id,
    title,
    text: [`# ${title}`, text, ...(notes.length > 0 ? ["## Comments", ...notes] : [])].join("\n\n"),
    file: fileOf(repo, id),
    isOwn: true,
    task,
    status: isElsewhere ? "idle" : status,
    reason: isElsewhere
      ? `it is for the base ${base}, so it needs a run of its own: make agent-run N=${id}`
      : undefined,
    priority: 1,
    blockers: [],
    labels,
    fingerprint: remoteFingerprint(key, title, text),
    revision: digest(saved),
  };
}

export function ownTracker(repo: Repo): Tracker {
  async function read(id: string): Promise<Ticket | undefined> {
    const saved = readOwn(repo, id);
    return saved && asTicket(repo, saved);
  }

  async function list(): Promise<Listing> {
    const listing: Listing = { tickets: [], problems: [] };
    for (const id of ownIds(repo)) {
      await read(id).then(
        (ticket) => ticket && listing.tickets.push(ticket),
        (error) => listing.problems.push({ id, file: fileOf(repo, id), message: messageOf(error) }),
      );
    }
    return listing;
  }

  return {
    name: "nightcrew",
    hint: "make agent-task or make agent-story adds one.",
    list,
    read,
    survey: async () => [],

    async update({ id }, status, note) {
      const saved = readOwn(repo, id);
      if (!saved) throw new Failure(`${fileOf(repo, id)} is gone`);
      const notes = [...saved.notes, ...(note ? [`**Nightcrew:** ${plain(note)}`] : [])];
      writeFileAtomic.sync(fileOf(repo, id), asJson({ ...saved, notes, status: status === "asked" ? "held" : status }));
    },

    async propose(typed, body, origin, criteria = []) {
      const title = oneLine(typed, 200) || "Follow-up";
      const same = (await list()).tickets.find((it) => it.status !== "done" && it.title === title);
      const text = proposalText(introOf(origin.id), body, criteria, plain);
      return same?.id ?? addOwn(repo, { kind: "followup", title, text, status: "idle" });
    },
  };
}

/**
 * Lays them over a tracker, which never hears of them. With `goesOn`, a tracker that cannot be read is listed as a
 * problem beside them. That is for a caller that takes no missing ticket for a closed one.
 */
export function withOwn(tracker: Tracker, repo: Repo, goesOn: boolean = false): Tracker {
  const own = ownTracker(repo);
  const keeperOf = (id: string): Tracker => (ownIds(repo).includes(idKey(id)) ? own : tracker);

  async function list(): Promise<Listing> {
    const ids = new Set(ownIds(repo));
    if (ids.size === 0) return tracker.list();
    const theirs = await tracker.list().catch((error): Listing => {
      if (!goesOn) throw error;
      return { tickets: [], problems: [{ file: tracker.name, message: `cannot be read: ${messageOf(error)}` }] };
    });
    const ours = await own.list();
    const clashes = theirs.tickets.filter(({ id }) => ids.has(idKey(id)));
    const renames = clashes.map(({ id, file }) => ({ file, message: `the kit has a ticket ${id}; rename this one` }));
    return {
      ...theirs,
      tickets: [...theirs.tickets.filter((it) => !clashes.includes(it)), ...ours.tickets],
      problems: [...theirs.problems, ...renames, ...ours.problems],
    };
  }

  return {
    ...tracker,
    list,
    read: (id) => keeperOf(id).read(id),
    update: (ticket, ...rest) => keeperOf(ticket.id).update(ticket, ...rest),
    propose: (title, body, origin, criteria) => keeperOf(origin.id).propose(title, body, origin, criteria),
    progress: tracker.progress && (async (id, ...rest) => keeperOf(id).progress?.(id, ...rest)),
  };
}
