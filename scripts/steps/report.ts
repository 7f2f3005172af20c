// Summary: Show what landed, what is red, what needs you, and what to type next
// Usage: make agent-report [JSON=1]
// It covers the latest run, and at least the last 24 hours. What an audit proposed stays until it is queued or closed.

import { command } from "../../lib/command.ts";
import type { Red } from "../../lib/events.ts";
import { messageOf } from "../../lib/failure.ts";
import { howToQueue, recallAudits, unanswered } from "../../lib/finding/proposals.ts";
import { short } from "../../lib/git/repo.ts";
import { type Entry, isReady, release } from "../../lib/queue.ts";
import { reportsSince } from "../../lib/record/reports.ts";
import type { Run } from "../../lib/run.ts";
import { noticeMerges } from "../../lib/tasks/merged.ts";
import { choicesFor } from "../../lib/tasks/ready.ts";
import { oneLine, print, printJson } from "../../lib/terminal.ts";
import { landings, readQueue } from "../../lib/tickets.ts";
import { branchOf, named } from "../../lib/trackers/ticket.ts";
import { promptVersions, type VersionRow, versionLines } from "../../lib/views/versions.ts";
import { launcherTrouble } from "../../lib/waits.ts";

export interface Item {
  id: string;
  title: string;
  reason: string;
  log?: string;
  /** The commands to type next. */
  next: string[];
}

export interface ReportView {
  landed: { id: string; title: string; commit: string; pull?: string }[];
  red: Item[];
  held: Item[];
  /** Tasks that are reviewed and green, if there are any. */
  ready?: Item[];
  waiting: Item[];
  proposed: Item[];
  problems: { file: string; message: string }[];
  changelog: string[];
  versions: VersionRow[];
  /** The paths of the stories' own reports, if there are any. */
  stories?: string[];
}

export async function report(run: Run, since: string): Promise<ReportView> {
  const { base, entries, problems } = await readQueue(run);
  const landedIn = await landings(run, base);
  const state = run.journal.read();
  const landed = state.landings.filter(
    ({ at, ticket, fingerprint }) => at >= since && landedIn({ id: ticket, fingerprint }),
  );
  const proposed = new Set(landed.flatMap(({ followups }) => followups));
  const why = ({ gate, reason }: Red): string => `${gate} failed: ${reason}`;
  const item = ({ ticket, progress, reason }: Entry, ...next: string[]): Item => ({
    id: ticket.id,
    title: ticket.title,
    reason,
    log: progress.red?.log,
    next,
  });
  const workIt = ({ ticket }: Entry): string[] =>
    run.locks.owner("launcher") ? [] : [`make agent-run ${named(ticket)}`];

  const view: ReportView = {
    landed: landed.map(({ ticket, title, commit, pull }) => ({ id: ticket, title, commit, pull })),
    red: [],
    held: [],
    waiting: [],
    proposed: [],
    problems: problems.map(({ file, message }) => ({ file, message })),
    changelog: landed.flatMap(({ changelog }) => changelog),
    versions: promptVersions(run, 5),
  };
  const stories = reportsSince(run.repo, since);
  if (stories.length > 0) view.stories = stories;
  const trouble = launcherTrouble(run);
  if (trouble) view.red.push({ id: "launcher", title: "needs starting again", ...trouble });
  if (state.base?.red && state.base.commit === base) {
    const { red } = state.base;
    view.red.push({
      id: run.repo.base,
      title: `the base, at ${short(base)}; the queue is paused`,
      reason: why(red),
      log: red.log,
      next: [
        "make gates",
        `${run.locks.owner("launcher") ? "make agent-stop && " : ""}make agent-run N=<a ticket that fixes it>`,
      ],
    });
  }
  for (const entry of entries) {
    const { ticket, progress, state } = entry;
    const diff = progress.held?.landable && !progress.pull ? [`git diff ${run.repo.base}...${branchOf(ticket)}`] : [];
    if (isReady(entry)) view.ready = [...(view.ready ?? []), item(entry, ...choicesFor(ticket))];
    else if (state === "held")
      view.held.push(item(entry, ...diff, release(entry) + (progress.held?.landable ? "" : " NOTE='...'")));
    else if (state === "idle" && proposed.has(ticket.id))
      view.proposed.push(item({ ...entry, reason: ticket.file }, release(entry)));
    else if (state === "done" || state === "idle") continue;
    else if (progress.red) view.red.push(item({ ...entry, reason: why(progress.red) }, ...workIt(entry)));
    else
      view.waiting.push(
        item({ ...entry, reason: entry.reason || "ready" }, ...(state === "blocked" ? [] : workIt(entry))),
      );
  }
  // A remote tracker is asked only once an audit has filed something there.
  if (run.tracker.files || recallAudits(run).titles.length > 0) {
    try {
      for (const ticket of await unanswered(run))
        view.proposed.push({ id: ticket.id, title: ticket.title, reason: ticket.file, next: howToQueue(ticket) });
    } catch (error) {
      view.problems.push({ file: "the audits' proposals", message: messageOf(error) });
    }
  }
  return view;
}

export function printReport(view: ReportView): void {
  const describe = ({ id, title, reason, log, next }: Item): string =>
    [
      `${id}  ${oneLine(title)}`,
      oneLine(reason, 1000),
      ...(log ? [`log: ${log}`] : []),
      ...next.map((line) => `$ ${line}`),
    ].join("\n      ");
  const sections: [string, string[]][] = [
    [
      view.landed.some(({ pull }) => pull) ? "Landed" : "Landed (nothing was pushed)",
      view.landed.map(({ id, title, commit, pull }) => `${id}  ${oneLine(title)}  ${pull ?? short(commit)}`),
    ],
    ["Ready to land or publish", view.ready?.map(describe) ?? []],
    ["Red", view.red.map(describe)],
    ["Needs you", view.held.map(describe)],
    [
      "Not finished",
      [...view.waiting.slice(0, 20).map(describe), ...(view.waiting.length > 20 ? ["and more: make agent-queue"] : [])],
    ],
    ["Proposed by agents", view.proposed.map(describe)],
    ["Stories", view.stories ?? []],
    ["Problems", view.problems.map(({ file, message }) => oneLine(`${file}: ${message}`))],
    ["Changelog", view.changelog.map((line) => `- ${oneLine(line.replace(/^[-*] /, ""))}`)],
  ];
  const shown = sections
    .filter(([, lines]) => lines.length > 0)
    .map(([title, lines]) => [title, ...lines].join("\n  "));
  print(shown.join("\n\n") || "Nothing landed, and nothing is waiting.");
  if (view.versions.length > 0) print(["\nPrompt versions", ...versionLines(view.versions)].join("\n  "));
}

command(import.meta, async (run, args) => {
  await noticeMerges(run);
  const runStarted = new Date(run.journal.read().lastRun?.at ?? Date.now()).getTime();
  const view = await report(run, new Date(Math.min(runStarted, Date.now() - 86_400_000)).toISOString());
  return args.JSON ? printJson(view) : printReport(view);
});
