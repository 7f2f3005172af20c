// Which tracker a repository uses.

import type { Config } from "../config/config.ts";
import type { Repo } from "../git/repo.ts";
import { fileTracker, hasTicketFiles } from "./files.ts";
import { withOutside } from "./outside.ts";
import type { Tracker } from "./ticket.ts";

/** It makes no call and needs no token, since some commands never look at a ticket. */
export async function chooseTracker(repo: Repo, config: Config): Promise<Tracker> {
  return withOutside(await projectTracker(repo, config), repo, config);
}

async function projectTracker(repo: Repo, config: Config): Promise<Tracker> {
  if (config.AGENT_TRACKER === "linear") return (await import("./linear/tracker.ts")).linearTracker(config);
  if (await isGitHub(repo, config)) return (await import("./github/tracker.ts")).gitHubTracker(repo, config);
  return fileTracker(repo.root, config);
}

async function isGitHub(repo: Repo, config: Config): Promise<boolean> {
  if (config.AGENT_TRACKER !== "auto") return config.AGENT_TRACKER === "github";
  return !hasTicketFiles(repo.root, config) && (await import("../github/address.ts")).isOnGitHub(repo);
}
