// Where a ticket's Markdown report is, and what keeps it in step with the journal. A pipeline begins one.

import { existsSync, readdirSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Event } from "../events.ts";
import { messageOf } from "../failure.ts";
import type { Repo } from "../git/repo.ts";
import type { Run } from "../run.ts";
import { say } from "../terminal.ts";
import { slugOf } from "../trackers/ticket.ts";

const folderOf = ({ state }: Repo): string => join(state, "stories");

export function reportPath(repo: Repo, ticket: { id: string }): string {
  return join(folderOf(repo), slugOf(ticket), "report.md");
}

/** The paths of those that have changed since an ISO time. */
export function reportsSince(repo: Repo, since: string): string[] {
  const names = existsSync(folderOf(repo)) ? readdirSync(folderOf(repo)) : [];
  const paths = names.map((id) => reportPath(repo, { id }));
  return paths.filter((path) => (statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0) >= Date.parse(since));
}

/** Returns what to call with each new event. The work never fails for a report's sake. */
export function reportKeeper(run: Run): (event: Event) => void {
  return (event) => {
    if (!("ticket" in event) || event.type === "spend") return;
    const ticket = { id: event.ticket };
    if (!existsSync(dirname(reportPath(run.repo, ticket)))) return;
    import("./story-report.ts")
      .then(({ writeReport }) => writeReport(run, ticket))
      .catch((error) => say(`its report was not written: ${messageOf(error)}`, ticket));
  };
}
