// A clone whose journal does not know of a ticket's pull request takes it up, so that the work is not paid for twice.

import { Fatal, messageOf, Waiting } from "../failure.ts";
import { isOnlyBegun, mustMoveBranch } from "../git/checkout.ts";
import { isAncestor, tipOf } from "../git/repo.ts";
import { connect } from "../github/client.ts";
import type { Run } from "../run.ts";
import { say } from "../terminal.ts";
import { branchOf, isSameTicket, type Ticket } from "../trackers/ticket.ts";
import { fingerprintIn } from "./description.ts";
import { remoteTip } from "./remote.ts";
import { readPull } from "./tend.ts";

/** Nothing here shows that its commits were reviewed, so they are reviewed again. */
export async function adoptPull(run: Run, ticket: Ticket): Promise<void> {
  const { repo, journal } = run;
  const { pull, publishing, remoteBranch } = journal.progress(ticket);
  if (pull || publishing || remoteBranch || ticket.isOwn) return;
  const found = await findPull(run, ticket).catch((error) => {
    throw error instanceof Fatal ? error : new Waiting(`cannot look for its pull request: ${messageOf(error)}`);
  });
  if (!found) return;

  const { data, isTaken, mergeCommit } = found;
  const [branch, { id, title, fingerprint }] = [branchOf(ticket), ticket];
  const head = mergeCommit ?? (await remoteTip(repo, branch));
  // Closing a pull request and deleting its branch asks for a fresh start.
  if (!head || !(mergeCommit || (await takeBranch(run, branch, head)))) return;
  const { number, html_url: url } = data;
  journal.append({ type: "adopted", ticket: id, fingerprint });
  journal.append({ type: "published", ticket: id, title, number, url, head, opened: false, branch });
  // No agent starts on it, and the next look at the pull requests closes or holds the ticket.
  if (isTaken) journal.append({ type: "pull", ticket: id, state: "taken" });
  say(`it carries on from ${url}`, ticket);
}

/** An id can be used again, so a pull request says which ticket it is for. */
async function findPull(run: Run, ticket: Ticket): Promise<Awaited<ReturnType<typeof readPull>> | undefined> {
  const { octokit, owner, repo } = await connect(run.repo);
  const { data } = await octokit.rest.pulls.list({ owner, repo, head: `${owner}:${branchOf(ticket)}`, state: "all" });
  // Anyone can open one from that branch, and write anything in it, but not label it.
  const newest = data.find(({ labels }) => labels.some(({ name }) => name === "agent-produced"));
  if (!newest) return undefined;
  const said = fingerprintIn(newest.body ?? "");
  const isOurs = said ? isSameTicket(said, ticket.fingerprint) : newest.state === "open";
  return isOurs ? readPull(run, newest.number) : undefined;
}

/** False where the local branch has work that the pull request lacks. */
async function takeBranch({ repo }: Run, branch: string, head: string): Promise<boolean> {
  const tip = await tipOf(repo, branch);
  if (!tip) return repo.sh.ok`git update-ref -m nightcrew ${`refs/heads/${branch}`} ${head} ""`;
  const isBehind = (await isOnlyBegun(repo, branch)) || (await isAncestor(repo, tip, head));
  return isBehind && mustMoveBranch(repo, branch, tip, head);
}
