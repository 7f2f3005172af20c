// Looks after the open pull requests: what people and CI have done to each becomes the ticket's next step.

import { Fatal, messageOf } from "../failure.ts";
import { moveBranch } from "../git/checkout.ts";
import { mergeTree, workOn } from "../git/merge.ts";
import { baseCommit, tipOf } from "../git/repo.ts";
import { connect } from "../github/client.ts";
import { hold, noteWaiting, requeue } from "../hold.ts";
import { closeLanded } from "../landing/close.ts";
import type { Progress, Pull } from "../progress.ts";
import type { Run } from "../run.ts";
import { say } from "../terminal.ts";
import { landings, lockName } from "../tickets.ts";
import { readOwn } from "../trackers/own.ts";
import { branchOf, type Ticket } from "../trackers/ticket.ts";
import { asRed, checksOn } from "./checks.ts";
import { FIX_LABEL, isObjectedTo, requestOn } from "./feedback.ts";
import { lacksEntries } from "./log-turn.ts";
import { HELD_LABEL } from "./publish.ts";
import { fetchBase, push, remoteBranchOf, remoteTip } from "./remote.ts";

export const TAKEOVER_LABEL = "human-takeover";

/** A pull request as it is now. `mergeCommit` counts only a merge into the base. */
export async function readPull(run: Run, pull_number: number) {
  const { octokit, owner, repo } = await connect(run.repo);
  const { data } = await octokit.rest.pulls.get({ owner, repo, pull_number });
  const labels = data.labels.map(({ name }) => name.toLowerCase());
  const isForBase = data.base.ref === run.repo.base;
  const isTaken = data.state === "closed" || labels.includes(TAKEOVER_LABEL) || !isForBase;
  return { data, labels, isTaken, mergeCommit: data.merged && isForBase ? data.merge_commit_sha : null };
}

/** Resolves to whether the checks of any of them are worth waiting for. */
export async function tendPulls(run: Run, only?: string[]): Promise<boolean> {
  await fetchBase(run.repo);
  const openPulls = (): number => [...run.journal.read().tickets.values()].filter(({ pull }) => pull).length;
  const before = openPulls();
  let isPending = false;
  for (const [id, { pull }] of [...run.journal.read().tickets]) {
    if (!pull || run.dryRun || run.signal.aborted || (only && !only.includes(id))) continue;
    try {
      isPending = (await tend(run, id, pull)) || isPending;
    } catch (error) {
      if (error instanceof Fatal) throw error;
      noteWaiting(run, { id }, `cannot look at ${pull.url}: ${messageOf(error)}`);
    }
  }
  // Those that were looked at before a merge was noticed may now have the progress log's turn.
  return run.config.AGENT_PROGRESS_LOG && openPulls() < before ? tendPulls(run, only) : isPending;
}

async function tend(run: Run, id: string, pull: Pull): Promise<boolean> {
  const github = await connect(run.repo);
  const { octokit, owner, repo } = github;
  const { data, labels, isTaken, mergeCommit } = await readPull(run, pull.number);
  // This comes before the lock, since it is what stops an agent that holds it.
  if (isTaken !== (pull.state === "taken"))
    run.journal.append({ type: "pull", ticket: id, state: isTaken ? "taken" : "open" });
  using lock = run.locks.take(lockName({ id }));
  const progress = run.journal.progress({ id });
  if (!lock || progress.pull?.head !== pull.head || progress.open) return false;

  const known = { id, title: pull.title, fingerprint: progress.fingerprint ?? "" };
  if (mergeCommit) {
    await fetchBase(run.repo);
    if (await outlivesPull(run, id, pull)) return false;
    await tidyUp(run, known, data.head.sha);
    await closeLanded(run, known, mergeCommit, pull.head);
    return false;
  }
  if (isTaken && data.state === "open") return false;
  const ticket = await run.tracker.read(id);
  if (ticket?.status !== "queued" && ticket?.status !== "held") return false;
  if (data.state === "closed") {
    await hold(
      run,
      ticket,
      `${pull.url} was closed without being merged into ${run.repo.base}; queuing it again opens a new one`,
    );
    run.journal.append({ type: "pull", ticket: id, state: "closed" });
    return false;
  }
  if (progress.next !== "land" && !progress.held) return false;

  if (data.head.sha !== pull.head && (await takeNewHead(run, ticket, pull))) return false;
  const request = await requestOn(github, pull.number, labels, pull.heard);
  if (request) {
    say(`a change was asked for on ${pull.url}`, ticket);
    await requeue(run, ticket, request.note, request.heard);
    if (labels.includes(FIX_LABEL))
      await octokit.rest.issues.removeLabel({ owner, repo, issue_number: pull.number, name: FIX_LABEL });
    return false;
  }
  const isWaiting = ticket.status === "queued" && !progress.held && progress.approved === pull.head;
  return isWaiting && followChecks(run, ticket, progress, pull, labels.includes(HELD_LABEL));
}

/** A task's follow-up that was never published has not landed with its pull request. It goes on, to one of its own. */
export async function outlivesPull({ repo, journal }: Run, id: string, { head }: Pull): Promise<boolean> {
  const saved = readOwn(repo, id);
  if (!saved?.task) return false;
  const hasMore = saved.status === "queued" || ((await tipOf(repo, branchOf({ id }))) ?? head) !== head;
  if (hasMore) journal.append({ type: "pull", ticket: id, state: "closed" });
  return hasMore;
}

/** What a person pushed becomes the branch, and is reviewed like any other change. */
async function takeNewHead(run: Run, ticket: Ticket, pull: Pull): Promise<boolean> {
  const head = await remoteTip(run.repo, remoteBranchOf(run, ticket));
  if (!head || head === pull.head || !(await moveBranch(run.repo, branchOf(ticket), pull.head, head))) return false;
  run.journal.append({ type: "pull", ticket: ticket.id, state: "due", head });
  say(`it takes in the commits pushed to ${pull.url}`, ticket);
  return true;
}

async function followChecks(
  run: Run,
  ticket: Ticket,
  { fork }: Progress,
  pull: Pull,
  isHeld: boolean,
): Promise<boolean> {
  const { repo, config, journal } = run;
  const github = await connect(repo);
  const checks = await checksOn(github, pull.head);
  if (checks.state === "red") {
    journal.append({
      type: "red",
      ticket: ticket.id,
      commit: pull.head,
      red: await asRed(github, repo.state, checks.failed),
    });
    say(`CI is red on ${pull.url}`, ticket);
    return false;
  }

  const base = await baseCommit(repo);
  const { conflicts } = await mergeTree(repo, base, await workOn(repo, pull.head, base, fork));
  const isObjected = await isObjectedTo(github, pull.number);
  const mode = isHeld || isObjected ? "never" : config.AGENT_SELF_MERGE;
  const mayMerge = mode === "gates" || (mode === "checks" && checks.state === "green");
  const isForPerson = config.AGENT_SELF_MERGE === "never" && !isHeld && !isObjected;
  const isLogDue = isForPerson && (await lacksEntries(run, ticket, base, await landings(run, base)));
  if (conflicts.length > 0 || mayMerge || isLogDue) {
    if (pull.state !== "due" && Date.now() >= (pull.retryAt ?? 0))
      journal.append({ type: "pull", ticket: ticket.id, state: "due" });
    return false;
  }

  const forPerson = isObjected
    ? "a review asks for changes; @agent hands them to an agent"
    : "it waits for a person to merge it";
  const reason = mode === "never" || checks.state === "green" ? forPerson : checks.reason;
  const isStuck = mode === "checks" && checks.state !== "pending";
  noteWaiting(
    run,
    ticket,
    `${pull.url}: ${reason}${isStuck ? "; make land merges it, and AGENT_SELF_MERGE=gates does without CI" : ""}`,
  );
  // Checks take a moment to appear.
  const patience = { pending: config.AGENT_GATE_TIMEOUT, none: 2 * config.AGENT_IDLE_SLEEP, unreadable: 0, green: 0 }[
    checks.state
  ];
  return mode === "checks" && Date.now() - pull.pushedAt < patience * 1000;
}

/** Deletes the merged branch from the remote, where GitHub has not, unless the user named it. A failure here undoes nothing. */
export async function tidyUp({ repo }: Run, ticket: { id: string }, head: string): Promise<void> {
  try {
    if ((await remoteTip(repo, branchOf(ticket))) === head) await push(repo, branchOf(ticket));
  } catch (error) {
    say(messageOf(error), ticket);
  }
}
