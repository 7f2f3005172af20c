// Pushes a ticket's reviewed and gated work, and opens its pull request.

import pLimit from "p-limit";
import { dayOf } from "../clock.ts";
import { Waiting } from "../failure.ts";
import { changes } from "../git/changes.ts";
import { moveBranch } from "../git/checkout.ts";
import { mergeTree, userCommit, workOn } from "../git/merge.ts";
import { isAncestor, type Repo } from "../git/repo.ts";
import { connect, fit } from "../github/client.ts";
import { closingNothing } from "../landing/closing-words.ts";
import type { Job } from "../landing/stack.ts";
import type { Pull } from "../progress.ts";
import { oneLine, say } from "../terminal.ts";
import { branchOf } from "../trackers/ticket.ts";
import { fillTemplate, templateOf, withFingerprint } from "./description.ts";
import { push, remoteBranchOf, remoteTip } from "./remote.ts";

export interface PullJob extends Job {
  /** The headings of the progress log's entries in its gated merge. */
  entries?: string[];
  /** Keeps the progress log's turn until the journal says that it has it. */
  turn?: Disposable;
  /** What GitHub made of it. */
  mergeCommit?: string;
}

export const HELD_LABEL = "human-only-merge";
const oneAtATime = pLimit(1);
const WITHOUT_CI = "Keep CI from running changed workflows until a person approves [skip ci]";

/**
 * `merged` is the gated merge of the job into `base`. `holds` are the reasons why only a person may merge it.
 * With `catchUp`, the branch takes in the base although they do not conflict.
 */
export function publish(
  job: PullJob,
  base: string,
  merged: string,
  holds: string[],
  { catchUp = false }: { catchUp?: boolean } = {},
): Promise<Pull> {
  return oneAtATime(() => publishNow(job, base, merged, holds, catchUp));
}

export function checkDailyCap({ run: { journal, config }, ticket, byHand }: Job): void {
  const opened = journal.read().pullsOpened.get(dayOf(new Date())) ?? 0;
  if (journal.progress(ticket).pull || byHand || opened < config.AGENT_MAX_PRS_PER_DAY) return;
  throw new Waiting("today's pull requests have reached AGENT_MAX_PRS_PER_DAY");
}

async function publishNow(
  job: PullJob,
  base: string,
  merged: string,
  holds: string[],
  catchUp: boolean,
): Promise<Pull> {
  checkDailyCap(job);
  const { run, ticket, entries = [] } = job;
  const { repo, journal } = run;
  const branch = remoteBranchOf(run, ticket);
  const remote = await remoteTip(repo, branch);
  const head = await headFor(job, base, merged, remote, { isHeld: holds.length > 0, catchUp });
  const known = journal.progress(ticket).pull;
  const isSame = known?.head === head && remote === head && `${known.entries ?? []}` === `${entries}`;
  if (isSame && holds.length === 0) return known;

  journal.append({ type: "publishing", ticket: ticket.id, from: job.tip, head });
  await moveOwnBranch(job, head);
  if (remote !== head) await push(repo, branch, head);
  const { number, url, opened } = await openPull(job, base, holds, { branch });
  journal.append({
    type: "published",
    ticket: ticket.id,
    title: ticket.title,
    number,
    url,
    head,
    opened,
    entries,
    branch,
  });
  say(`${opened ? "opened" : "updated"} ${url}`, ticket);
  return journal.progress(ticket).pull as Pull;
}

/** A crash may have come just after a pull request was opened, and a person may have merged or closed it since. */
export async function findUnrecorded({ run, ticket }: Job): Promise<void> {
  const { pull, publishing, closedPull } = run.journal.progress(ticket);
  if (pull || !publishing || run.dryRun) return;
  const { octokit, owner, repo } = await connect(run.repo);
  const [branch, { head }, { id, title }] = [remoteBranchOf(run, ticket), publishing, ticket];
  const [newest] = (await octokit.rest.pulls.list({ owner, repo, head: `${owner}:${branch}`, state: "all" })).data;
  if (newest?.state !== "closed" || newest.head.sha !== head || newest.number === closedPull) return;
  const { number, html_url: url } = newest;
  run.journal.append({ type: "published", ticket: id, title, number, url, head, opened: true, branch });
}

/** A commit that GitHub will merge to the gated tree, and that can be pushed without force. */
async function headFor(
  job: Job,
  base: string,
  merged: string,
  remote: string | undefined,
  { isHeld, catchUp }: { isHeld: boolean; catchUp: boolean },
): Promise<string> {
  const { run, ticket, tip } = job;
  const { repo } = run;
  const work = await workOn(repo, tip, base, run.journal.progress(ticket).fork);
  if (work.stranded && remote)
    throw new Waiting(
      `${repo.base} was rewritten under its pull request; close that and delete its branch on the remote`,
    );

  let head = tip;
  const add = async (tree: string, parents: string[], message: string): Promise<void> => {
    head = await userCommit(repo, `${tree}^{tree}`, parents, message);
  };
  // Its history holds commits that are not on the remote's base, and that are not ours to publish.
  if (work.stranded) await add(merged, [base], oneLine(ticket.title));
  else if (catchUp) await add(merged, [tip, base], `Merge ${repo.base}`);
  else {
    const plain = await mergeTree(repo, base, work);
    if (plain.conflicts.length > 0) await add(merged, [tip, base], `Merge ${repo.base}, and regenerate`);
    else if ((await changes(repo, plain.tree, merged)).length > 0)
      await add(merged, [tip, base], `Merge ${repo.base}, and write the progress log`);
  }
  return fitToPush(job, head, remote, isHeld && (await changesCi(repo, base, merged)));
}

export async function changesCi(repo: Repo, from: string, to: string): Promise<boolean> {
  return (await changes(repo, from, to)).some(({ path }) => /^\.github\/(workflows|actions)\//i.test(path));
}

/** `commit`, with what it takes to follow `remote` without force and, with `skipsCi`, to start no workflow. */
export async function fitToPush(
  job: Job,
  commit: string,
  remote: string | undefined,
  skipsCi: boolean,
): Promise<string> {
  const { repo } = job.run;
  let head = commit;
  const add = async (parents: string[], message: string): Promise<void> => {
    head = await userCommit(repo, `${head}^{tree}`, parents, message);
  };
  if (remote && !(await isAncestor(repo, remote, job.tip))) {
    if (remote !== job.run.journal.progress(job.ticket).pull?.head) await takeInCommits(job, remote);
    await add([head, remote], "Keep the commits that were already pushed");
  }
  // A pushed workflow runs at once, with the repository's secrets.
  const isWithoutCi = (await repo.sh`git log -1 --format=%s ${head} --`) === WITHOUT_CI;
  if (skipsCi && !isWithoutCi) await add([head], WITHOUT_CI);
  if (job.byHand && isWithoutCi) await add([head], "Let CI run, now that a person has approved");
  return head;
}

/** Someone else has pushed to the pull request. Their commits join the branch, which is then reviewed again. */
async function takeInCommits(job: Job, remote: string): Promise<never> {
  const { run, ticket, tip } = job;
  const branch = branchOf(ticket);
  if (!run.journal.progress(ticket).pull)
    throw new Waiting(`the remote already has a ${branch} with other commits; delete or rename it`);
  const { tree, conflicts } = await mergeTree(run.repo, tip, { tip: remote, fork: tip, stranded: false });
  if (conflicts.length > 0)
    throw new Waiting(`commits pushed to its pull request conflict with ${branch}; merge them into it by hand`);
  await moveOwnBranch(
    job,
    await userCommit(run.repo, tree, [tip, remote], "Merge the commits pushed to the pull request"),
  );
  throw new Waiting("it took in the commits pushed to its pull request, and goes back to review");
}

export async function moveOwnBranch({ run, ticket, tip }: Job, to: string): Promise<void> {
  if (!(await moveBranch(run.repo, branchOf(ticket), tip, to)))
    throw new Waiting(`you have changed or checked out ${branchOf(ticket)}`);
}

function ticketLine({ run, ticket }: Job): string {
  if (ticket.task?.issue) return `Closes ${ticket.task.issue}`;
  if (ticket.isOwn) return fit(`Asked for as: ${ticket.title}`);
  return run.tracker.name === "github" ? `Closes #${ticket.id}` : fit(`Ticket ${ticket.id}: ${ticket.file}`);
}

/** One that is open is used, since the reply that made it may have been lost. A person's edits to its text stay. */
export async function openPull(
  job: Job,
  base: string,
  holds: string[],
  { branch, title: chosen, isUnproven }: { branch: string; title?: string; isUnproven?: boolean },
): Promise<{ number: number; url: string; opened: boolean }> {
  const { run, ticket } = job;
  const { octokit, owner, repo } = await connect(run.repo);
  const [open] = (await octokit.rest.pulls.list({ owner, repo, head: `${owner}:${branch}`, state: "open" })).data;
  const { summary, changelog, trail, followups } = run.journal.progress(ticket);
  // As files they are in one working folder, which on a CI runner is thrown away.
  const proposed = (run.tracker.files ? followups : []).map(({ title, body }) => `\nFollow-up: ${title}\n\n${body}`);
  const why = holds.slice(0, 20).map((reason) => `- ${oneLine(reason, 300)}`);
  const held = holds.length > 0 ? fit(`\n\n**A person must approve this**, because of:\n\n${why.join("\n")}`) : "";
  const text = fillTemplate(await templateOf(run.repo, base), {
    summary: fit(
      [trail.texts?.pullBody || summary || ticket.title, ...changelog.map((line) => `- ${line}`), ...proposed]
        .join("\n")
        .slice(0, 20_000),
    ),
    testing: isUnproven
      ? `This was published before it had passed a review and the gates.${held}`
      : `An agent wrote this, and another reviewed it. Merged with \`${run.repo.base}\`, it passed the gates: ${run.config.gates.map(({ name }) => name).join(", ")}.${held}`,
    ticket: ticketLine(job),
  });
  const body = withFingerprint(text.slice(0, 60_000), ticket.fingerprint);
  const title = oneLine(chosen || closingNothing(trail.texts?.pullTitle ?? "") || ticket.title, 200);
  const pull =
    open ?? (await octokit.rest.pulls.create({ owner, repo, head: branch, base: run.repo.base, title, body })).data;
  if (open && chosen && open.title !== title)
    await octokit.rest.pulls.update({ owner, repo, pull_number: open.number, title });

  const has = new Set(pull.labels.map(({ name }) => name));
  const labels = ["agent-produced", ...(holds.length > 0 ? [HELD_LABEL] : [])].filter((name) => !has.has(name));
  if (labels.length > 0) await octokit.rest.issues.addLabels({ owner, repo, issue_number: pull.number, labels });
  return { number: pull.number, url: pull.html_url, opened: run.journal.progress(ticket).pull?.number !== pull.number };
}
