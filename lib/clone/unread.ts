// Nobody has read a repository that the kit cloned, so its settings are not those in its working folder.

import { existsSync } from "node:fs";
import { join } from "node:path";

/** In the git folder, where no commit can put a file, and outside the state folder, which a user may delete. */
export function unreadFolder(gitDir: string): string {
  return join(gitDir, "nightcrew-unread");
}

export function isUnread({ gitDir }: { gitDir: string }): boolean {
  return existsSync(unreadFolder(gitDir));
}

/** The folder that has agent.config and agent.config.local. */
export function settingsFolder(place: { root: string; gitDir: string }): string {
  return isUnread(place) ? unreadFolder(place.gitDir) : place.root;
}
