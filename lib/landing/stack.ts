// Makes the one commit in which a ticket would land.

import { existsSync } from "node:fs";
import { join } from "node:path";
import { type Change, changes } from "../git/changes.ts";
import { trailers } from "../git/landed.ts";
import { editTree, mergeTree, userCommit, type Work, workOn } from "../git/merge.ts";
import { fileAt } from "../git/repo.ts";
import { matcher } from "../globs.ts";
import type { Progress } from "../progress.ts";
import { docsGate } from "../record/docs-gate.ts";
import { entryFor, owedEntries } from "../record/entries.ts";
import { checkedLog, isUnwatched, logEdit, withLogOf } from "../record/progress-log.ts";
import { perRun, type Run } from "../run.ts";
import { oneLine, plain, say, some } from "../terminal.ts";
import type { Ticket } from "../trackers/ticket.ts";
import { closingNothing } from "./closing-words.ts";
import { controlsOf } from "./controls.ts";
import { holdsOn } from "./holds.ts";
import type { Merged, Outcome } from "./lander.ts";
import { regenerate } from "./regenerate.ts";

export interface Job {
  /** With the ticket's own signal. */
  run: Run;
  ticket: Ticket;
  tip: string;
  /** A person has said yes, so nothing is held. */
  byHand: boolean;
}

export interface Batch {
  base: string;
  /** Which of the user's files a set of changes would touch. */
  inTheWay(changed: Change[]): string[];
  /** For the progress log, in place of the ticket's own entry and those that are owed. */
  entries?: string[];
}

const controls = perRun(controlsOf);

export async function mergeJob(job: Job, onto: string, batch: Batch): Promise<Merged | Outcome> {
  const { run, ticket, tip, byHand } = job;
  const { base, inTheWay } = batch;
  const { repo, config } = run;
  const progress = run.journal.progress(ticket);
  const work = await workOn(repo, tip, base, progress.fork);
  let { tree, conflicts } = await mergeTree(repo, onto, work);
  const log = await checkedLog(run);
  // An agent's edit to the log is left out. One on a branch that no agent has worked is the user's own.
  if (log && (progress.writtenAt || !byHand))
    [tree, conflicts] = [await withLogOf(repo, onto, tree, log), conflicts.filter((path) => path !== log)];
  if (!conflicts.every(matcher(config.AGENT_GENERATED))) return { kind: "conflict", files: conflicts };
  const red = await docsGate(run, ticket, onto, tree);
  if (red) return { kind: "red", red, commit: tip };

  let changed = await changes(repo, onto, tree);
  const blocking = inTheWay(changed);
  if (blocking.length > 0)
    return {
      kind: "waiting",
      reason: `it would overwrite your uncommitted ${some(blocking)}; commit, stash or move that`,
    };
  if (conflicts.length > 0) {
    const settled = await regenerate(run, ticket, { base, onto, tree, files: conflicts });
    if (!settled) return { kind: "conflict", files: conflicts };
    [tree, changed] = [settled, await changes(repo, onto, settled)];
  }

  const closing = (await closingEdit(run, ticket, base, tree)).filter((edit) => inTheWay([edit]).length === 0);
  const logging = log ? await loggingEdit(job, batch, work, tree, log) : [];
  const commit = await userCommit(
    repo,
    await editTree(repo, tree, [...closing, ...logging]),
    await parents(run, ticket, onto, work),
    message(ticket, progress),
  );
  const holds = byHand ? [] : await holdsOn(repo, await controls(run), onto, commit, changed);
  return { kind: "merged", commit, holds };
}

async function parents(
  { repo, config, tracker }: Run,
  { id, task }: Ticket,
  onto: string,
  { tip, fork, stranded }: Work,
): Promise<string[]> {
  // A stranded branch's history holds commits that the user dropped.
  if (config.AGENT_MERGE === "squash" || stranded || tip === onto) return [onto];
  // An agent's message must not close some other ticket, so such a branch is squashed too.
  const own = tracker.name === "github" ? new RegExp(`(?<![\\w/.-])#${id}\\b`, "g") : /$^/;
  const others = [fork, task?.from?.commit ?? fork];
  const messages = (await repo.sh`git log --ignore-missing --format=%B ${tip} --not ${others} --`).replace(own, "");
  return closingNothing(messages) === messages ? [onto, tip] : [onto];
}

/** Where the ticket's file is committed and unchanged, the landing commit marks it done, and is gated with that. */
async function closingEdit(
  { repo, tracker, config }: Run,
  { file, isOwn }: Ticket,
  base: string,
  tree: string,
): Promise<Change[]> {
  if (!tracker.closed || isOwn || config.AGENT_LAND === "pr" || file.startsWith("../")) return [];
  const { stdout } = await repo.sh.try`git ls-tree ${tree} -- ${file} && git hash-object -- ${file}`;
  const [, mode, here] = /^(100\d+) .*\n(\w*)/.exec(stdout) ?? [];
  // It is missing if the user has switched to a branch that does not have it.
  const unchanged = !existsSync(join(repo.root, file)) || here === (await repo.objects.find(`${base}:${file}`))?.id;
  if (!mode || !unchanged) return [];
  const input = tracker.closed(file, (await fileAt(repo, tree, file)) ?? "");
  return [{ path: file, status: "M", mode, object: await repo.sh.with({ input })`git hash-object -w --stdin` }];
}

/** An entry never stops a ticket. While the user has the file, it is owed, and a later landing adds it. */
async function loggingEdit(
  { run, ticket }: Job,
  { inTheWay, entries }: Batch,
  { fork, tip }: Work,
  tree: string,
  log: string,
): Promise<Change[]> {
  if (entries) return logEdit(run.repo, tree, log, entries);
  const edit = await logEdit(run.repo, tree, log, [...owedEntries(run), await entryFor(run, ticket, fork, tip)]);
  if (inTheWay(edit).length === 0 && !(await isUnwatched(run.repo, log))) return edit;
  say(`your uncommitted ${log} is left alone; commit or move it, and the next landing adds this entry`, ticket);
  return [];
}

function message(ticket: Ticket, { summary, trail: { texts } }: Progress): string {
  // Indented, no line of an agent's can be taken for a trailer or for git's scissors.
  const body = closingNothing(plain(texts?.body || summary))
    .trim()
    .replace(/^(?=#|[\w-]+:|---)/gm, " ");
  const subject = texts?.subject ? closingNothing(texts.subject) : ticket.title;
  return [oneLine(subject, 200).replace(/^#/, " #"), body, trailers(ticket)].filter(Boolean).join("\n\n");
}
