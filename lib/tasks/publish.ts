// Publishing at a person's word, in either mode. The ticket is held afterwards, so nothing merges by itself.

import { Failure } from "../failure.ts";
import { isAncestor, mergeBase, tipOf } from "../git/repo.ts";
import { hold } from "../hold.ts";
import { changesCi, fitToPush, moveOwnBranch, openPull } from "../pulls/publish.ts";
import { fetchBase, push, remoteTip } from "../pulls/remote.ts";
import { resume } from "../recover.ts";
import type { Run } from "../run.ts";
import { count, some } from "../terminal.ts";
import { landings, lockName, workOf } from "../tickets.ts";
import { branchOf, named, type Ticket } from "../trackers/ticket.ts";
import { checkBranchName } from "./branch.ts";
import { noticeMerges } from "./merged.ts";

export interface Publishing {
  /** Its name on the remote, which is remembered. */
  branch?: string;
  title?: string;
  /** Commits of the base that the remote lacks may go with it. */
  withUnpushed?: boolean;
  dryRun?: boolean;
}

export interface Published {
  /** `planned` is a dry run's. `landed` means that there was nothing left to publish. */
  outcome: "opened" | "updated" | "planned" | "landed";
  branch: string;
  url?: string;
  /** What the user should know about what is pushed. */
  notes: string[];
}

const CI_NOTE = "it changes a workflow, so its last commit tells CI not to run; once you have read it, push a commit";

export async function publishTicket(run: Run, ticket: Ticket, asked: Publishing = {}): Promise<Published> {
  const { repo, journal } = run;
  const dryRun = asked.dryRun || run.dryRun;
  const branch = await chooseBranch(run, ticket, asked.branch);
  const remoteBase = await fetchBase(repo);
  if (!dryRun) await noticeMerges(run, ticket.id);
  if ((await landings(run, remoteBase))(ticket))
    return { outcome: "landed", branch, url: journal.read().lastLanding.get(ticket.id)?.pull, notes: [] };

  using lock = run.locks.take(lockName(ticket));
  if (!lock) throw new Failure(`ticket ${ticket.id} is being worked right now; make agent-wait ${named(ticket)} waits`);
  if (!dryRun) await resume(run, ticket);
  const { tip, stranded } = await workOf(run, ticket);
  if (stranded)
    throw new Failure(`it holds commits that ${repo.base} has dropped; run make agent-resolve ${named(ticket)}`);
  const { held, approved, pull, remoteBranch } = journal.progress(ticket);
  const remote = await remoteTip(repo, branch);
  const isOurs = branch === remoteBranch && remote === pull?.head;
  if (remote && !isOurs && !(await isAncestor(repo, remote, tip)))
    throw new Failure(
      `the remote's ${branch} has commits that ${branchOf(ticket)} lacks; merge them into it, or choose another BRANCH=`,
    );

  const unpushed = await unpushedIn(run, tip, [remoteBase, remote ?? remoteBase]);
  const yours = `${count(unpushed.length, "commit")} of your ${repo.base} that the remote lacks (${some(unpushed)})`;
  if (unpushed.length > 0 && !asked.withUnpushed && !dryRun)
    throw new Failure(`this would also publish ${yours}; push ${repo.base} first, or add UNPUSHED=1`);
  const skipsCi = await changesCi(repo, (await mergeBase(repo, remoteBase, tip)) ?? remoteBase, tip);
  const isUnproven = !held?.landable || approved !== tip;
  const notes = [
    ...(unpushed.length > 0 ? [`it includes ${yours}${asked.withUnpushed ? "" : ", which takes UNPUSHED=1"}`] : []),
    ...(isUnproven ? ["as it is now, it has not passed a review and the gates"] : []),
    ...(skipsCi ? [CI_NOTE] : []),
  ];
  if (dryRun) return { outcome: "planned", branch, url: branch === remoteBranch ? pull?.url : undefined, notes };

  // The hold comes first, so that no crash leaves a pull request that a launcher would merge.
  if (!held || ticket.status === "queued") await hold(run, ticket, "you have published it, so it waits for you");
  // Publishing is no yes to a workflow.
  const job = { run, ticket, tip, byHand: false };
  const head = await fitToPush(job, tip, remote, skipsCi);
  await moveOwnBranch(job, head);
  if (head !== remote) await push(repo, branch, head);
  const holds = skipsCi ? ["a changed workflow, which CI has been told not to run"] : [];
  const opening = await openPull(job, remoteBase, holds, { branch, title: asked.title, isUnproven });
  const isUnreviewed = approved !== tip;
  journal.append({ type: "published", ticket: ticket.id, title: ticket.title, ...opening, head, branch, isUnreviewed });
  return { outcome: opening.opened ? "opened" : "updated", branch, url: opening.url, notes };
}

/** A task that continues a branch goes back to that one, and so to its pull request. */
async function chooseBranch({ repo, journal }: Run, ticket: Ticket, typed?: string): Promise<string> {
  const { stdout } = await repo.sh.try`git for-each-ref --format=${"%(symref:lstrip=3)"} ${"refs/remotes/*/HEAD"}`;
  const bases = [repo.base, "main", "master", ...stdout.split("\n")].map((name) => name.toLowerCase());
  const isBase = (name: string): boolean => bases.includes(name.toLowerCase());
  if (typed) await checkBranchName(repo, typed);
  if (typed && isBase(typed)) throw new Failure(`nothing is ever pushed to ${typed}; choose another BRANCH=`);
  const names = [typed, journal.progress(ticket).remoteBranch, ticket.task?.from?.branch];
  return names.find((name) => name && !isBase(name)) ?? branchOf(ticket);
}

/** The subjects of the local base's commits that are in `tip`, and in none of `pushed`. */
async function unpushedIn({ repo }: Run, tip: string, pushed: string[]): Promise<string[]> {
  const local = await tipOf(repo, repo.base);
  const shared = local && (await mergeBase(repo, local, tip));
  const subjects = shared ? await repo.sh`git log ${"--format=%h %s"} ${shared} --not ${pushed} --` : "";
  return subjects.split("\n").filter(Boolean);
}
