// The tracker for Markdown files in the user's working folder, whether they are committed, untracked or ignored.

import { existsSync, mkdirSync, readdirSync, type Stats, statSync, writeFileSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import writeFileAtomic from "write-file-atomic";
import type { Config } from "../config/config.ts";
import { Failure, messageOf } from "../failure.ts";
import { literal } from "../globs.ts";
import { oneLine, plain, some } from "../terminal.ts";
import { readTextFile } from "../text-file.ts";
import { finder, resolveBlockers } from "./blockers.ts";
import { idKey, type Listing, type Problem, type Ticket, type Tracker } from "./ticket.ts";
import { idFromName, parseTicket, withNote, withStatus } from "./ticket-file.ts";

const NOT_A_TICKET =
  /^\.|^readme\b|^(index|agents|claude)\.|^(0*[_-])?((ticket|issue|task|bug|feature)[_-])?template\.|\.template\./i;
const MAX_PROPOSAL = 20_000;

/** Whether the repository keeps tickets in files. */
export function hasTicketFiles(root: string, config: Config): boolean {
  return Boolean(config.AGENT_TICKETS) || existsSync(join(root, "tickets"));
}

export function fileTracker(root: string, config: Config): Tracker {
  const folder = resolve(root, config.AGENT_TICKETS || "tickets");
  if (config.AGENT_TICKETS && !existsSync(folder))
    throw new Failure(`AGENT_TICKETS names ${folder}, which does not exist`);
  if (existsSync(folder) && !statSync(folder).isDirectory())
    throw new Failure(`${folder} is not a folder; set AGENT_TICKETS to the folder of ticket files`);
  const fromRoot = relative(root, folder);
  const words = { queued: config.AGENT_LABEL, held: "ready-for-human", asked: "ready-for-human", done: "done" };
  // The launcher looks every second, so a file is parsed again only when it has changed.
  let parsed = new Map<string, { stamp: string; result: Ticket | Problem }>();
  let listing: Listing | undefined;

  function read(file: string): Ticket | Problem {
    try {
      return parseTicket(file, readTextFile(resolve(root, file)), config.AGENT_LABEL);
    } catch (error) {
      return { file, message: oneLine(messageOf(error)), id: idFromName(file) };
    }
  }

  async function list(): Promise<Listing> {
    const names = existsSync(folder)
      ? readdirSync(folder).filter((name) => /\.(md|markdown)$/i.test(name) && !NOT_A_TICKET.test(name))
      : [];
    const before = parsed;
    parsed = new Map();
    for (const name of names) {
      const stat = statIfAny(join(folder, name));
      if (stat && !stat.isFile()) continue;
      const stamp = `${stat?.ino} ${stat?.size} ${stat?.ctimeMs}`;
      const known = before.get(name);
      if (known?.stamp !== stamp) listing = undefined;
      parsed.set(name, known?.stamp === stamp ? known : { stamp, result: read(join(fromRoot, name)) });
    }
    if (!listing || parsed.size !== before.size) listing = collate([...parsed.values()].map(({ result }) => result));
    return listing;
  }

  return {
    name: "files",
    hint: `Add a Markdown file to ${fromRoot || "."}/ with the line "Status: ${config.AGENT_LABEL}".`,
    files: fromRoot.startsWith("..") ? [] : [`${fromRoot && literal(fromRoot)}/*.{md,markdown}`],
    list,

    async read(id) {
      const { tickets, problems } = await list();
      const ticket = finder(tickets)(id);
      const problem = problems.find((it) => idKey(it.id ?? "") === idKey(id) || it.file === id);
      if (!ticket && problem) throw new Failure(`${problem.file}: ${problem.message}`);
      return ticket;
    },

    async update(ticket, status, note) {
      const path = resolve(root, ticket.file);
      const edited = withStatus(readTextFile(path), words[status], words.queued);
      const date = new Date().toISOString().slice(0, 10);
      writeFileAtomic.sync(path, note ? withNote(edited, `**Nightcrew, ${date}:** ${plain(note)}`) : edited);
    },

    async propose(typedTitle, body, origin) {
      const { tickets, problems } = await list();
      const title = oneLine(typedTitle, 200) || "Follow-up";
      const same = tickets.find(
        (ticket) => ticket.title.toLowerCase() === title.toLowerCase() && ticket.status !== "done",
      );
      if (same) return same.id;
      const numbers = [...tickets, ...problems, origin].map(({ id = "" }) => (/^\d{1,15}$/.test(id) ? Number(id) : 0));
      const id = String(numbers.reduce((a, b) => Math.max(a, b), 0) + 1);
      const slug = title
        .toLowerCase()
        .replace(/[^a-z0-9]+/g, "-")
        .slice(0, 40)
        .replace(/^-|-$/g, "");
      // As a quote, an agent's words cannot set a field, and so cannot queue the ticket.
      const quoted = plain(body).slice(0, MAX_PROPOSAL).trim().replace(/^/gm, "> ");
      const text = `---\ntitle: ${JSON.stringify(title)}\nstatus: needs-triage\n---\nAn agent proposed this while it worked on ticket ${origin.id}:\n\n${quoted}\n`;
      mkdirSync(folder, { recursive: true });
      writeFileSync(join(folder, `${id}-${slug || "follow-up"}.md`), text, { flag: "wx" });
      return id;
    },

    closed: (text) => withStatus(text, words.done, words.queued),
  };
}

/** Reading the file then says what is wrong with it, and the other tickets go on. */
function statIfAny(path: string): Stats | undefined {
  try {
    return statSync(path);
  } catch {
    return undefined;
  }
}

function collate(results: (Ticket | Problem)[]): Listing {
  const problems = results.filter((result) => "message" in result);
  const unreadable = new Set(problems.map(({ id = "" }) => idKey(id)));
  const byId = new Map<string, Ticket[]>();
  for (const result of results) {
    if ("message" in result) continue;
    const key = idKey(result.id);
    if (!byId.get(key)?.push(result)) byId.set(key, [result]);
  }
  const tickets: Ticket[] = [];
  for (const [key, same] of byId) {
    // A finished ticket gives way to a new one that reuses its id, even while that one cannot be read.
    const open = same.filter(({ status }) => status !== "done");
    if (open.length > 1) {
      const files = some(open.map(({ file }) => file));
      const message = `the id ${open[0]?.id} is used by ${files}; renumber all but one`;
      for (const { file, id } of open) problems.push({ file, id, message });
    } else tickets.push(...(open.length > 0 || unreadable.has(key) ? open : same.slice(0, 1)));
  }
  return { tickets: resolveBlockers(tickets), problems };
}
