// The tracker for Markdown files in the user's working folder, whether they are committed, untracked or ignored.

import { existsSync, lstatSync, mkdirSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import type { Config } from "../config/config.ts";
import { Failure, messageOf } from "../failure.ts";
import { oneLine, plain } from "../terminal.ts";
import { readTextFile } from "../text-file.ts";
import { finder } from "./blockers.ts";
import { collate, type Parsed } from "./layouts/collate.ts";
import { findLayouts, TICKET_GLOBS, ticketGlobs } from "./layouts/find.ts";
import { isFolder, type Layout, statIfAny, ticketFiles } from "./layouts/layout.ts";
import { plainLayout } from "./layouts/plain.ts";
import { introOf, labelsFor, PROPOSED, proposalText } from "./proposal.ts";
import { saveTicket } from "./save.ts";
import { hasLabel, idKey, isErrandId, type Listing, type Problem, type Ticket, type Tracker } from "./ticket.ts";

const MAX_PROPOSAL = 20_000;
const LONG_LIST = 20;

/** Whether the repository keeps tickets in files. A folder of source code that is named tickets/ does not count. */
export function hasTicketFiles(root: string, config: Config): boolean {
  if (config.AGENT_TICKETS) return true;
  const hasAny = (folder: string): boolean => ticketFiles(root, folder).length > 0;
  return layoutsIfReadable(root, config)?.some(({ folders }) => folders.some(hasAny)) ?? true;
}

/** Listing the tickets says what is wrong, and a command that lists none goes on. */
function layoutsIfReadable(root: string, config: Config): Layout[] | undefined {
  try {
    return findLayouts(root, config);
  } catch {
    return undefined;
  }
}

export function fileTracker(root: string, config: Config): Tracker {
  const named = config.AGENT_TICKETS && resolve(root, config.AGENT_TICKETS);
  if (named && !existsSync(named)) throw new Failure(`AGENT_TICKETS names ${named}, which does not exist`);
  if (named && !isFolder(named))
    throw new Failure(`${named} is not a folder; set AGENT_TICKETS to the folder of ticket files`);
  const found = layoutsIfReadable(root, config);
  const first = found?.[0] ?? plainLayout("tickets", config.AGENT_LABEL);
  // A folder stays known when the user switches to a branch that lacks it.
  const layouts = new Map<string, Layout>();
  const layoutOf = (ticket?: { file?: string }): Layout => layouts.get(dirname(ticket?.file ?? "")) ?? first;
  // The launcher looks every second, so a file is parsed again only when it has changed.
  let parsed = new Map<string, Parsed & { stamp: string }>();
  let listing: Listing | undefined;
  let listedAt = 0;

  function parse(layout: Layout, file: string): Ticket | Problem {
    try {
      return layout.parse(file, readTextFile(resolve(root, file)));
    } catch (error) {
      return { file, message: oneLine(messageOf(error)), id: layout.idOf(file) };
    }
  }

  function stampOf(layout: Layout, file: string): string | undefined {
    const stat = statIfAny(`${root}/${file}`);
    return stat && !stat.isFile() ? undefined : `${stat?.ino} ${stat?.size} ${stat?.ctimeMs} ${layout.stamp}`;
  }

  /** A ticket is read before each step. In a long list, the others' files are left to the look of the last second. */
  function justListed(id: string): Ticket | undefined {
    if (parsed.size < LONG_LIST || performance.now() - listedAt > 1000) return undefined;
    const ticket = listing?.tickets.find((it) => it.id === id);
    const known = ticket && parsed.get(ticket.file);
    return known && known.stamp === stampOf(known.layout, ticket.file) ? ticket : undefined;
  }

  async function list(): Promise<Listing> {
    const now: typeof parsed = new Map();
    for (const layout of findLayouts(root, config)) {
      for (const folder of layout.folders) layouts.set(folder, layout);
      for (const file of layout.folders.flatMap((folder) => ticketFiles(root, folder))) {
        const stamp = stampOf(layout, file);
        if (!stamp) continue;
        const known = parsed.get(file);
        if (known?.stamp !== stamp) listing = undefined;
        now.set(file, known?.stamp === stamp ? known : { stamp, layout, result: parse(layout, file) });
      }
    }
    if (!listing || now.size !== parsed.size) listing = collate([...now.values()]);
    [parsed, listedAt] = [now, performance.now()];
    return listing;
  }

  return {
    name: "files",
    hint: first.hint,
    files: [...TICKET_GLOBS, ...(found ? ticketGlobs(root, config) : [])],
    list,

    async read(id) {
      const unchanged = justListed(id);
      if (unchanged) return unchanged;
      const { tickets, problems } = await list();
      const ticket = finder(tickets)(id);
      const problem = problems.find((it) => idKey(it.id ?? "") === idKey(id) || it.file === id);
      if (problem && idKey(ticket?.id ?? "") !== idKey(id)) throw new Failure(`${problem.file}: ${problem.message}`);
      return ticket;
    },

    async survey(which) {
      const { tickets } = await list();
      return tickets.filter((it) => (which === "open" ? !/done|dropped/.test(it.status) : hasLabel(it, PROPOSED)));
    },

    async update(ticket, status, note) {
      await list();
      const [layout, path] = [layoutOf(ticket), resolve(root, ticket.file)];
      const old = readTextFile(path);
      const edited = layout.withStatus(old, status);
      if (status === "queued" && layout.parse(ticket.file, edited).status !== "queued")
        throw new Failure(`${ticket.file} cannot be queued as it is; edit it, or move it to ${layout.folders[0]}/`);
      saveTicket(path, note ? layout.withNote(edited, plain(note)) : edited, old);
    },

    async propose(title, body, origin, criteria = []) {
      const { tickets, problems } = await list();
      const layout = layoutOf(origin);
      const isBeside = ({ file }: { file: string }): boolean => layout.folders.includes(dirname(file));
      const numbers = [...tickets.filter(isBeside), ...problems.filter(isBeside), origin].map(({ id = "" }) =>
        Number(/^\d{1,15}(?=$|[a-z.])/.exec(id.slice(layout.prefix.length))?.[0] ?? 0),
      );
      const clean = (words: string): string => plain(words).slice(0, MAX_PROPOSAL).trim();
      const { name, text } = layout.draft(
        numbers.reduce((a, b) => Math.max(a, b), 0) + 1,
        oneLine(title, 200) || "Follow-up",
        proposalText(introOf(origin.id, `ticket ${origin.id}`), body, criteria, clean),
        labelsFor(origin.id),
      );
      const draft = layout.parse(join(layout.folders[0], name), text);
      if (isErrandId(origin.id) && draft.status === "queued")
        throw new Failure(`${draft.file} would be queued as soon as it was filed; give the queue a label of its own`);
      const same = tickets.find(
        (ticket) => ticket.title.toLowerCase() === draft.title.toLowerCase() && ticket.status !== "done",
      );
      if (same) return same.id;
      mkdirSync(resolve(root, layout.folders[0]), { recursive: true });
      if (lstatSync(resolve(root, draft.file), { throwIfNoEntry: false }))
        throw new Failure(`${draft.file} is in the way of a follow-up; rename it`);
      saveTicket(resolve(root, draft.file), text);
      return draft.id;
    },

    closed: (file, text) => layoutOf({ file }).withStatus(text, "done"),
  };
}
