// The journal as it travels between throwaway machines: what is kept of it, and what is believed of it.

import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import type { Stored } from "../events.ts";
import type { Run } from "../run.ts";

/** Stands for the state folder, whose path differs between machines. */
const HERE = "<nightcrew>";
const KEEP_MS = 7 * 86_400_000;
/** These are of one machine. Without verdicts, nothing on the branch can stand in for a run of the gates. */
const LEFT_BEHIND: Stored["type"][] = ["run", "ended", "died", "concurrency", "gating", "gated", "gates", "base"];

const inJson = (text: string): string => JSON.stringify(text).slice(1, -1);
const clonedPath = ({ repo }: Run): string => join(repo.state, "as-cloned.json");

/** A hold lasts until its ticket changes. The next clone has each file as this one began with it, without this run's notes. */
export async function noteTicketsAsCloned(run: Run): Promise<void> {
  if (!run.tracker.files) return;
  const revisions = (await run.tracker.list()).tickets.map(({ id, revision }) => [id, revision]);
  writeFileSync(clonedPath(run), JSON.stringify({ at: new Date().toISOString(), revisions }));
}

/** All of each unfinished ticket, every landing, and enough of the rest for the daily caps. */
export function journalToKeep(run: Run): string {
  const { journal, repo } = run;
  const { tickets } = journal.read();
  const since = new Date(Date.now() - KEEP_MS).toISOString();
  const cloned = existsSync(clonedPath(run)) ? JSON.parse(readFileSync(clonedPath(run), "utf8")) : {};
  const revisions = new Map<string, string>(cloned.revisions);
  const lines: string[] = [];
  journal.scan(0, (event) => {
    const isNeeded = event.at > since || event.type === "landed" || ("ticket" in event && tickets.has(event.ticket));
    const revision = event.type === "held" && event.at >= cloned.at && revisions.get(event.ticket);
    if (isNeeded && !LEFT_BEHIND.includes(event.type))
      lines.push(`${JSON.stringify(revision ? { ...event, revision } : event)}\n`);
  });
  return lines.join("").replaceAll(inJson(repo.state), HERE);
}

/** Others can push to the branch, so it chooses no file that the host reads, and no branch that the host pushes to. */
export function journalToTake({ repo }: Run, text: string): string {
  const confined = (key: string, value: unknown): unknown =>
    key === "log" ? join(repo.state, "logs", basename(String(value))) : value;
  const taken = (line: string): string => {
    try {
      const event = JSON.parse(line, confined);
      if (event.type === "published") event.branch = undefined;
      return LEFT_BEHIND.includes(event.type) ? "" : `${JSON.stringify(event)}\n`;
    } catch {
      return "";
    }
  };
  return text
    .replaceAll(HERE, () => inJson(repo.state))
    .split("\n")
    .map(taken)
    .join("");
}
