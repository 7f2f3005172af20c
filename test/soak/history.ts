// What git says of a night.

import type { Night } from "./night.ts";

export const lines = (text: string): string[] => text.split("\n").filter(Boolean);

/** Runs a script in the repository that has the base. */
export function atBase({ scene }: Night, script: string, ...args: string[]): Promise<string[]> {
  const folder = scene.setting.tracker === "pulls" ? scene.remote : scene.root;
  return scene.sh(`cd "$1"; shift; ${script}`, folder, ...args).then(lines);
}

export async function landings(night: Night): Promise<{ commit: string; id: string }[]> {
  const log = await atBase(night, "git log --first-parent --format='%H %(trailers:key=Agent-Ticket,valueonly)' main");
  return log.map((line) => line.split(" ")).flatMap(([commit = "", id]) => (id ? { commit, id } : []));
}

/** Each writer's pass commits one file of its own. */
export async function filesOnBranches(night: Night): Promise<Set<string>> {
  const listing =
    "for tip in $(git for-each-ref --format='%(objectname)' refs/heads); do git ls-tree -r --name-only $tip work; done";
  return new Set([...lines(await night.scene.sh(listing)), ...(await atBase(night, listing))]);
}
