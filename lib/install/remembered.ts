// Where a copy of the kit came from, one place on each line. A URL is committed with the copy. A path would show a home
// folder to the team and serve none of them, so it is kept in the state folder.

import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { findRoot } from "../git/repo.ts";
import { normalized } from "../text-file.ts";

export const SOURCES = "source.txt";

export function isUrl(source: string): boolean {
  return /^([a-z][\w+]*:\/\/|[\w.-]+@[\w.-]+:|github:)/.test(source);
}

const isLocal = (source: string): boolean => !isUrl(source) || /^(git\+)?file:/.test(source);

function read(folder: string): string[] {
  const path = join(folder, SOURCES);
  const lines = existsSync(path) ? normalized(readFileSync(path, "utf8")).split("\n") : [];
  return lines.map((line) => line.trim()).filter(Boolean);
}

function write(folder: string, sources: string[]): void {
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, SOURCES), sources.map((source) => `${source}\n`).join(""));
}

/** Best first. */
export async function rememberedSources(copy: string): Promise<string[]> {
  const place = await findRoot(dirname(copy)).catch(() => undefined);
  return [...(place ? read(place.state) : []), ...read(copy)];
}

/** One person's folder does not replace the team's URL. Resolves to whether the committed file has changed. */
export async function rememberSources(copy: string, sources: string[]): Promise<boolean> {
  const before = read(copy);
  const urls = (sources.every(isLocal) ? before : sources).filter((source) => !isLocal(source));
  write((await findRoot(dirname(copy))).state, sources.filter(isLocal));
  write(copy, urls);
  return urls.join() !== before.join();
}

/** Earlier versions committed paths too. */
export function isCommittedPath(copy: string, source: string): boolean {
  return isLocal(source) && read(copy).includes(source);
}
