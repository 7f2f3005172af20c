// The tracker for one team's issues in Linear.

import pLimit from "p-limit";
import type { Config } from "../../config/config.ts";
import { Failure } from "../../failure.ts";
import { oneLine, plain } from "../../terminal.ts";
import { introOf, labelsFor, proposalText } from "../proposal.ts";
import type { NewStatus, Ticket, Tracker } from "../ticket.ts";
import { Linear, NotFound } from "./client.ts";
import { closedAs, HOLDS, isProgress, labelOn, PROGRESS, withComments } from "./issue.ts";
import { type Brief, type Comment, type Issue, QUERIES } from "./queries.ts";
import { Reader } from "./reader.ts";
import { labelOf, neededState, stateOf } from "./team.ts";

const MAX_TEXT = 20_000;

export function linearTracker(config: Config, linear: Linear = new Linear()): Tracker {
  const reader = new Reader(linear, config);
  // A label, a progress comment and a follow-up are each looked for and then made, so two at once would make two.
  const inTurn = pLimit(1);
  const shown = new Map<string, { commentId: string; body: string; isWorking: boolean }>();

  async function ownIssue(id: string): Promise<{ issue: Issue; comments: Comment[] }> {
    const [seen, team] = [await reader.read(id), await reader.team()];
    if (seen?.issue.team.id !== team.id) throw new Failure(`Linear's team ${team.key} has no issue ${id}`);
    return seen;
  }

  async function edit({ id }: Issue, input: object): Promise<Ticket> {
    const { issue } = await linear.change<{ issue: Issue }>(QUERIES.updateIssue, { id, input });
    return (await reader.remember(issue)).ticket;
  }

  async function comment(issue: Issue, body: string): Promise<string> {
    const input = { issueId: issue.id, body };
    return (await linear.change<{ comment: { id: string } }>(QUERIES.createComment, { input })).comment.id;
  }

  async function update({ id }: Ticket, status: NewStatus, note?: string): Promise<void> {
    const { issue } = await ownIssue(id);
    const label = { ...HOLDS, queued: config.AGENT_LABEL, done: undefined }[status];
    const stale = Object.values(HOLDS).filter((name) => name !== label);
    const state = status === "done" ? "completed" : status === "queued" && closedAs(issue) ? "unstarted" : undefined;
    // Labels are added and removed, never set, so that one which a person adds meanwhile stays.
    const input = {
      addedLabelIds: label && !labelOn(issue, label) ? [await labelOf(linear, issue.team, label)] : [],
      removedLabelIds: stale.flatMap((name) => labelOn(issue, name)?.id ?? []),
      stateId: state && (await neededState(linear, issue.team, state)),
    };
    // The note goes first, so that no hold lacks its reason and no agent starts without a person's answer.
    if (note && status !== "done") await comment(issue, fitted(`**Nightcrew:** ${note}`));
    const now = await edit(issue, input);
    if (note && status === "done") await comment(issue, fitted(`**Nightcrew:** ${note}`));
    if (status === "queued" && now.status !== "queued")
      throw new Failure(`${id} is still not queued: ${now.reason ?? "it is archived"} (${now.file})`);
  }

  async function progress(id: string, markdown: string, isWorking: boolean): Promise<void> {
    const body = fitted(`${PROGRESS}\n\n${markdown}`);
    const before = shown.get(id);
    if (before?.body === body && before.isWorking === isWorking) return;
    shown.delete(id);
    const rewrite = (commentId: string): Promise<string | undefined> =>
      linear.change(QUERIES.updateComment, { id: commentId, input: { body } }).then(
        () => commentId,
        (error) => (error instanceof NotFound ? undefined : Promise.reject(error)),
      );

    let commentId = before?.isWorking === isWorking ? await rewrite(before.commentId) : undefined;
    if (!commentId) {
      const { issue, comments } = await ownIssue(id);
      if (isWorking && !closedAs(issue) && issue.state.type !== "started")
        await edit(issue, { stateId: await neededState(linear, issue.team, "started") });
      const earlier = comments.find(isProgress);
      commentId = (earlier && (await rewrite(earlier.id))) ?? (await comment(issue, body));
    }
    shown.set(id, { commentId, body, isWorking });
  }

  async function propose(
    typedTitle: string,
    body: string,
    origin: Pick<Ticket, "id">,
    criteria: string[] = [],
  ): Promise<string> {
    const team = await reader.team();
    const title = oneLine(typedTitle, 200) || "Follow-up";
    const filter = { team: { id: { eq: team.id } }, title: { eqIgnoreCase: title } };
    const same = await linear.all<Brief>(QUERIES.briefs, { filter, archived: false });
    const undone = same.find((issue) => closedAs(issue) !== "done");
    if (undone) return undone.identifier;
    const labelIds: string[] = [];
    for (const name of ["needs-triage", ...labelsFor(origin.id)]) labelIds.push(await labelOf(linear, team, name));
    const input = {
      teamId: team.id,
      title,
      description: proposalText(introOf(origin.id), body, criteria, fitted),
      labelIds,
      stateId: await stateOf(linear, team, "triage"),
      // The team's template might carry the queue label.
      useDefaultTemplate: false,
    };
    return (await linear.change<{ issue: Brief }>(QUERIES.createIssue, { input })).issue.identifier;
  }

  return {
    name: "linear",
    hint: `Add the label ${config.AGENT_LABEL} to an issue in Linear.`,
    list: () => reader.list(),
    async read(id) {
      const seen = await reader.read(id);
      return seen && withComments(seen.ticket, seen.comments);
    },
    survey: (which) => reader.survey(which),
    update: (...args) => inTurn(update, ...args),
    progress: (...args) => inTurn(progress, ...args),
    propose: (...args) => inTurn(propose, ...args),
  };
}

function fitted(markdown: string): string {
  const text = plain(markdown).trim();
  return text.length > MAX_TEXT ? `${text.slice(0, MAX_TEXT).replace(/\p{Surrogate}$/u, "")}\n\n(cut to fit)` : text;
}
