// Which tracker a repository uses.

import type { Config } from "../config/config.ts";
import type { Repo } from "../git/repo.ts";
import { fileTracker } from "./files.ts";
import { withOutside } from "./outside.ts";
import type { Tracker } from "./ticket.ts";

/** It makes no call and needs no token, since some commands never look at a ticket. */
export async function chooseTracker(repo: Repo, config: Config): Promise<Tracker> {
  return withOutside(await ownTracker(repo, config), repo, config);
}

async function ownTracker(repo: Repo, config: Config): Promise<Tracker> {
  if (config.AGENT_TRACKER === "linear") return (await import("./linear/tracker.ts")).linearTracker(config);
  return fileTracker(repo.root, config);
}
