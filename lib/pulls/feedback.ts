// What trusted people have asked of an agent on a pull request.

import { type GitHub, mentionsAgent, visible } from "../github/client.ts";

export const FIX_LABEL = "agent-please-fix";

export interface Request {
  note: string;
  /** The comments that it covers, so that none is served twice. */
  heard: string[];
}

/** A comment that mentions @agent is a request. The label makes one of every comment that has not been heard. */
export async function requestOn(
  github: GitHub,
  number: number,
  labels: string[],
  heard: string[],
): Promise<Request | undefined> {
  const { octokit, owner, repo } = github;
  const onIssue = { owner, repo, issue_number: number, per_page: 100 };
  const onPull = { owner, repo, pull_number: number, per_page: 100 };
  const [comments, reviews, inline] = await Promise.all([
    octokit.paginate(octokit.rest.issues.listComments, onIssue),
    octokit.paginate(octokit.rest.pulls.listReviews, onPull),
    octokit.paginate(octokit.rest.pulls.listReviewComments, onPull),
  ]);
  const said = [
    ...comments.map(({ id, user, body }) => ({ key: `comment-${id}`, user, body, place: "" })),
    ...reviews
      .filter(({ state }) => state !== "PENDING")
      .map(({ id, user, body }) => ({ key: `review-${id}`, user, body, place: "" })),
    ...inline.map(({ id, user, body, path, line }) => ({
      key: `inline-${id}`,
      user,
      body,
      place: ` on ${path}${line ? `:${line}` : ""}`,
    })),
  ]
    .map((comment) => ({ ...comment, body: visible(comment.body ?? "").trim() }))
    .filter(({ key, body }) => body && !heard.includes(key));

  const isLabelled = labels.includes(FIX_LABEL) && (await isLabellerTrusted(github, number));
  if (!isLabelled && !said.some(({ body }) => mentionsAgent(body))) return undefined;

  const trusted = [];
  for (const comment of said) if (comment.user && (await github.trusts(comment.user.login))) trusted.push(comment);
  if (!isLabelled && !trusted.some(({ body }) => mentionsAgent(body))) return undefined;
  const note = trusted.map(({ user, place, body }) => `${user?.login}${place}: ${body}`).join("\n\n");
  return {
    note: note || "A reviewer asked for fixes, and gave no details. Check the work against the ticket again.",
    heard: trusted.map(({ key }) => key),
  };
}

/** A trusted person's latest verdict asks for changes. It stands until they approve, or it is dismissed. */
export async function isObjectedTo({ octokit, owner, repo, trusts }: GitHub, pull_number: number): Promise<boolean> {
  const reviews = await octokit.paginate(octokit.rest.pulls.listReviews, { owner, repo, pull_number, per_page: 100 });
  const verdicts = reviews.filter(({ state }) => state !== "COMMENTED" && state !== "PENDING");
  for (const [login, state] of new Map(verdicts.map(({ user, state }) => [user?.login, state]))) {
    if (state === "CHANGES_REQUESTED" && (await trusts(login))) return true;
  }
  return false;
}

async function isLabellerTrusted(github: GitHub, issue_number: number): Promise<boolean> {
  const { octokit, owner, repo } = github;
  const events = await octokit.paginate(octokit.rest.issues.listEvents, { owner, repo, issue_number, per_page: 100 });
  const labelled = events.findLast(
    (event) => event.event === "labeled" && "label" in event && event.label?.name?.toLowerCase() === FIX_LABEL,
  );
  return Boolean(labelled?.actor) && github.trusts(labelled?.actor.login ?? "");
}
