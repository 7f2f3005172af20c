// Making a task, and following one up. Both only queue it: lib/tasks/worker.ts gets it worked.

import { Failure } from "../failure.ts";
import { baseCommit, isAncestor } from "../git/repo.ts";
import { requeue } from "../hold.ts";
import { checkGates } from "../preflight.ts";
import { finishLandings } from "../recover.ts";
import type { Run } from "../run.ts";
import { landings, lockName, pick } from "../tickets.ts";
import { addOwn, idsInFiles, readOwn, rewordOwn } from "../trackers/own.ts";
import { branchOf, type Ticket } from "../trackers/ticket.ts";
import { findBranch } from "./branch.ts";
import { continuing, followingUp } from "./history.ts";
import { noticeMerges } from "./merged.ts";
import { reopen } from "./reopen.ts";
import { readRequest } from "./request.ts";

export interface Asked {
  /** Plain words, or the address of an issue on GitHub or in Linear. */
  text: string;
  /** A local or remote branch to continue. */
  branch?: string;
}

/** `check` is the last chance to fail with nothing left behind. */
export async function addTask(
  run: Run,
  asked: Asked,
  check: (run: Run) => Promise<void> = checkGates,
): Promise<Ticket> {
  const { repo, config } = run;
  const { title, text: words, issue } = await readRequest(run, asked.text);
  const from = asked.branch ? await findBranch(repo, asked.branch) : undefined;
  await check(run);
  run.signal.throwIfAborted();
  const text = from ? `${words}\n\n${continuing(from)}` : words;
  // It is idle until it has its branch, or a launcher could begin it from the base.
  const draft = { kind: "task", title, text, task: { from, issue }, status: "idle" } as const;
  const ticket = await pick(run, await addOwn(repo, draft, await idsInFiles(repo, config)));
  if (from) await repo.sh`git update-ref -m nightcrew ${`refs/heads/${branchOf(ticket)}`} ${from.commit} ""`;
  await run.tracker.update(ticket, "queued");
  return pick(run, ticket.id);
}

/** A pass that is under way finishes first. For a ticket that is no task, the words are a note, as in agent-requeue. */
export async function addFollowUp(run: Run, id: string, typed: string): Promise<Ticket> {
  const { repo } = run;
  const ticket = await pick(run, id);
  const { title, text, issue } = await readRequest(run, typed);
  const words = issue ? `${title}\n\n${text}` : text;
  await noticeMerges(run, ticket.id);
  const base = await (repo.fetchBase?.() ?? baseCommit(repo));
  const landed = (await landings(run, base))(ticket);

  if (!ticket.task) {
    if (landed) throw new Failure(`ticket ${ticket.id} has landed; leave out N= to start a task`);
    using lock = run.locks.take(lockName(ticket));
    if (!lock) throw new Failure(`ticket ${ticket.id} is being worked right now; wait for it, or run make agent-stop`);
    await requeue(run, ticket, words);
    return pick(run, ticket.id);
  }
  if (landed && !(await isAncestor(repo, landed, base)))
    throw new Failure(`${ticket.id} was merged, and your ${repo.base} does not have that yet; run git pull first`);
  if (landed) await finishLandings(run);
  const saved = readOwn(repo, ticket.id);
  if (saved) rewordOwn(repo, saved, `${saved.text}\n\n${followingUp(words)}`);
  // It may have landed a moment ago.
  const commit = landed ?? (await landings(run, await baseCommit(repo)))(ticket);
  if (commit) await reopen(run, ticket.id, ticket.fingerprint, commit);
  else await requeue(run, await pick(run, ticket.id));
  return pick(run, ticket.id);
}
