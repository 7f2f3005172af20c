// Brings a desk's commits to the ticket's branch. What cannot go there is kept on a branch beside it.

import { Refused } from "../git/bundle.ts";
import { isOnlyBegun, moveBranch } from "../git/checkout.ts";
import { mergeTree, scratchCommit } from "../git/merge.ts";
import { baseCommit, isAncestor, mergeBase, short, tipOf } from "../git/repo.ts";
import { kitFile } from "../kit.ts";
import { SELF } from "../lock.ts";
import type { Run } from "../run.ts";
import { exportWork } from "../sandboxes/export.ts";
import type { Sandbox } from "../sandboxes/sandbox.ts";
import { some } from "../terminal.ts";
import { landings, lockName } from "../tickets.ts";
import { branchOf, isSameTicket, named } from "../trackers/ticket.ts";
import { type DeskInfo, writeRecord } from "./records.ts";

/** save.sh says what each takes. */
export type Take = "commits" | "edits" | "strays";

async function take(run: Run, info: DeskInfo, sandbox: Sandbox, what: Take): Promise<string> {
  // An agent's export would abort the rebase that a person has under way. The checks on the host are the same.
  const how = { script: kitFile("lib/desk/save.sh"), env: { TAKE: what } };
  return exportWork(sandbox, run.repo, branchOf(info.ticket), [info.commit, info.base], how).catch((error) => {
    if (!(error instanceof Refused)) throw error;
    const N = named(info.ticket);
    throw new Refused(
      `the work was not taken, and stays in its sandbox: ${error.message}; put that right in make agent-shell ${N}, or drop it with make agent-down ${N} DISCARD=1`,
    );
  });
}

/** Resolves to lines for the user. */
export async function save(run: Run, info: DeskInfo, sandbox: Sandbox, what: Take): Promise<string[]> {
  const { repo } = run;
  const branch = branchOf(info.ticket);
  const besideBranch = (commit: string): string => `${branch}-${short(commit)}`;
  const commit = await take(run, info, sandbox, what === "strays" ? "edits" : what);
  const notes: string[] = [];

  if (commit !== info.commit) {
    const obstacle = await deliver(run, info, commit);
    if (obstacle) await repo.sh`git update-ref ${`refs/heads/${besideBranch(commit)}`} ${commit}`;
    if (info.aside && (!obstacle || info.aside !== commit) && (await isAncestor(repo, info.aside, commit)))
      await moveBranch(repo, besideBranch(info.aside), info.aside);
    Object.assign(info, obstacle ? { aside: commit } : { commit, aside: undefined });
    notes.push(
      obstacle ? `your work is on ${besideBranch(commit)}, since ${obstacle}` : `saved ${short(commit)} to ${branch}`,
    );
  } else info.aside = undefined;
  writeRecord(run, info);

  const strays = what === "strays" ? await take(run, info, sandbox, what) : commit;
  if (strays === commit) return notes;
  await repo.sh`git update-ref ${`refs/heads/${besideBranch(strays)}`} ${strays}`;
  return [...notes, `other branches, stashes and unfinished edits are kept on ${besideBranch(strays)}`];
}

/** Resolves to what is in the way, if anything is. */
async function deliver(run: Run, info: DeskInfo, commit: string): Promise<string | undefined> {
  const { repo, locks, journal } = run;
  const { ticket } = info;
  const branch = branchOf(ticket);
  // A pass whose branch moves under it would fail.
  using _lock = locks.take(lockName(ticket));
  const { open, next, fingerprint = ticket.fingerprint } = journal.progress(ticket);
  if (locks.owner(lockName(ticket)) !== SELF || open) return "the ticket is being worked right now";
  if ((await landings(run, await baseCommit(repo)))(ticket)) return "the ticket has landed";
  if (!isSameTicket(fingerprint, ticket.fingerprint)) return "another ticket has taken its id";
  const fork = (await mergeBase(repo, info.commit, info.base)) ?? info.base;
  if (!(await isAncestor(repo, fork, commit))) return "it rewrites the base's history";

  const tip = await tipOf(repo, branch);
  let target = commit;
  if (tip && tip !== info.commit && !(await isOnlyBegun(repo, branch)) && !(await isAncestor(repo, tip, commit))) {
    if (await isAncestor(repo, commit, tip)) return undefined;
    // A merge would bring back the commits that were dropped.
    if (info.commit !== fork && !(await isAncestor(repo, info.commit, tip))) return `${branch} was rewritten meanwhile`;
    const { tree, conflicts } = await mergeTree(repo, tip, { tip: commit, fork, stranded: false });
    if (conflicts.length > 0) return `it conflicts with newer work on ${branch} in ${some(conflicts)}`;
    target = await scratchCommit(repo, tree, [tip, commit]);
  }
  if (!(await moveBranch(repo, branch, tip ?? "", target))) return `you have ${branch} checked out`;
  if (next === "land") journal.append({ type: "outdated", ticket: ticket.id });
}
