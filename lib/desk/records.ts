// What each desk says of itself, in a file. It outlives a crash, and then names the sandbox that has work to save.

import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import writeFileAtomic from "write-file-atomic";
import { isAlive } from "../lock.ts";
import type { Run } from "../run.ts";
import { slugOf, type Ticket } from "../trackers/ticket.ts";

export interface DeskInfo {
  ticket: Pick<Ticket, "id" | "fingerprint">;
  /** The process, as a lock names it. */
  owner: string;
  socket: string;
  log: string;
  backend: string;
  sandbox: string;
  /** The sandbox's commit when it last agreed with the branch, and the base's commit that it has. */
  commit: string;
  base: string;
  /** A terminal has been open, so the sandbox may hold somebody's work. */
  isUsed: boolean;
  /** Saved work that could not go on the branch yet. */
  aside?: string;
  /** Where AGENT_DEV's server can be reached. */
  url?: string;
  /** The stack's published ports. */
  ports: { service: string; port: number; url: string }[];
}

type Place = Pick<Run, "repo">;

export function deskLock(ticket: { id: string }): string {
  return `desk-${slugOf(ticket)}`;
}

function pathOf({ repo }: Place, ticket: { id: string }): string {
  return join(repo.state, "desks", `${slugOf(ticket)}.json`);
}

function read(path: string): DeskInfo | undefined {
  try {
    return JSON.parse(readFileSync(path, "utf8"));
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "ENOENT") throw error;
  }
}

export function recordOf(run: Place, ticket: { id: string }): DeskInfo | undefined {
  return read(pathOf(run, ticket));
}

export function allRecords({ repo }: Place): DeskInfo[] {
  const folder = join(repo.state, "desks");
  const files = existsSync(folder) ? readdirSync(folder).filter((file) => file.endsWith(".json")) : [];
  return files.flatMap((file) => read(join(folder, file)) ?? []);
}

/** The desks that are up. It starts no engine, and asks no desk. */
export function listDesks(run: Place): DeskInfo[] {
  return allRecords(run).filter(({ owner }) => isAlive(owner));
}

export function writeRecord(run: Place, info: DeskInfo): void {
  const path = pathOf(run, info.ticket);
  mkdirSync(dirname(path), { recursive: true });
  writeFileAtomic.sync(path, JSON.stringify(info), { mode: 0o600 });
}

export function removeRecord(run: Place, ticket: { id: string }): void {
  rmSync(pathOf(run, ticket), { force: true });
}
