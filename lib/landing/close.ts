// What follows a landing. Each part is safe to repeat, so the next start can finish what a crash cut short.

import { MAX_FOLLOWUPS } from "../agent/report.ts";
import { moveBranch } from "../git/checkout.ts";
import { landedOn } from "../git/landed.ts";
import { baseCommit, short } from "../git/repo.ts";
import { whatIsUnlogged } from "../record/entries.ts";
import type { Run } from "../run.ts";
import { reopen } from "../tasks/reopen.ts";
import { say } from "../terminal.ts";
import { current } from "../tickets.ts";
import { branchOf, type Ticket } from "../trackers/ticket.ts";

/** `tip` is the branch's commit that landed. A branch that has moved on from it is kept. */
export async function closeLanded(
  run: Run,
  ticket: Pick<Ticket, "id" | "title" | "fingerprint">,
  commit: string,
  tip?: string,
): Promise<void> {
  const { repo, tracker, journal } = run;
  const now = await current(run, ticket);
  // If the commit set the status, a file that still says otherwise belongs to another branch of the user's.
  const fileIn = async (at: string): Promise<string | undefined> => (await repo.objects.find(`${at}:${now?.file}`))?.id;
  const isSet = tracker.files && now && (await fileIn(`${commit}^`)) !== (await fileIn(commit));
  const progress = journal.progress(ticket);
  const isAskedMore = await reopen(run, ticket.id, progress.request?.fingerprint ?? progress.fingerprint, commit);
  if (now && now.status !== "done" && !isSet && !isAskedMore) await tracker.update(now, "done");

  const followups: string[] = [];
  if (progress.followups.length > MAX_FOLLOWUPS)
    say(`only the first ${MAX_FOLLOWUPS} of its ${progress.followups.length} follow-ups are filed`, ticket);
  for (const { title, body } of progress.followups.slice(0, MAX_FOLLOWUPS))
    followups.push(await tracker.propose(title, body, now ?? ticket));

  const { id, title, fingerprint } = ticket;
  // Work that was published can still be landed here, which merges no pull request.
  const isLocal =
    progress.pull && run.config.AGENT_LAND === "local" && (await landedOn(repo, await baseCommit(repo)))(ticket);
  journal.append({
    type: "landed",
    ticket: id,
    title,
    fingerprint,
    commit,
    tip,
    pull: isLocal ? undefined : progress.pull?.url,
    changelog: progress.changelog,
    followups,
    ...(await whatIsUnlogged(run, ticket, commit, tip)),
  });
  say(`landed on ${repo.base} as ${short(commit)}${isAskedMore ? "; its follow-up is still to do" : ""}`, ticket);
  if (tip) await moveBranch(repo, branchOf(ticket), tip);
}
