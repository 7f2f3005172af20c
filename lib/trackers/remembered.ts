// What remote trackers last said, kept on disk for the views that run too often to ask them.

import { existsSync, mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import writeFileAtomic from "write-file-atomic";
import type { Config } from "../config/config.ts";
import { redact } from "../config/secrets.ts";
import type { Repo } from "../git/repo.ts";
import { fileTracker } from "./files.ts";
import { withOwn } from "./own.ts";
import type { Listing, Tracker } from "./ticket.ts";

const fileOf = (repo: Repo, { name }: Tracker): string => join(repo.state, `listing-${name}.json`);

export function remembering(tracker: Tracker, repo: Repo): Tracker {
  let saved: string | undefined;
  async function list(): Promise<Listing> {
    const listing = await tracker.list();
    if (tracker.files && !listing.outside) return listing;
    const tickets = tracker.files ? [] : listing.tickets.map((ticket) => ({ ...ticket, text: "", answer: undefined }));
    const json = JSON.stringify({ tickets, outside: [...(listing.outside ?? [])] });
    try {
      if (json === saved) return listing;
      // Not its parents, which would bring back a repository that has been deleted.
      if (!existsSync(repo.state)) mkdirSync(repo.state);
      writeFileAtomic.sync(fileOf(repo, tracker), redact(json), { fsync: false });
      saved = json;
    } catch {
      // The work does not depend on it.
    }
    return listing;
  }
  return { ...tracker, list };
}

/** Lists with no network call: ticket files as they are now, and the rest as any command last saw it. */
export function offline(tracker: Tracker, repo: Repo, config: Config): Tracker {
  const files = tracker.files && fileTracker(repo.root, config);
  function remembered(): Pick<Listing, "tickets" | "outside"> {
    try {
      const { tickets, outside } = JSON.parse(readFileSync(fileOf(repo, tracker), "utf8"));
      return { tickets, outside: new Map(outside) };
    } catch {
      return { tickets: [] };
    }
  }
  const list = async (): Promise<Listing> => ({ problems: [], ...remembered(), ...(await files?.list()) });
  return withOwn({ ...tracker, list }, repo);
}
