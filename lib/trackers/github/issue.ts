// An issue as a ticket. A pure function of the issue and, once that has been read, its history.

import type { RestEndpointMethodTypes } from "@octokit/rest";
import { digest } from "../../digest.ts";
import { visible } from "../../github/text.ts";
import { count } from "../../terminal.ts";
import { resolveBlockers } from "../blockers.ts";
import { blockerLines, readBody } from "../markdown.ts";
import { gitHubName } from "../names.ts";
import { remoteFingerprint, type Ticket } from "../ticket.ts";
import type { History } from "./history.ts";
import { HANDS_OFF, HOLDS, isSame } from "./labels.ts";

export type Issue = RestEndpointMethodTypes["issues"]["get"]["response"]["data"];

export function labelsOf({ labels }: Issue): string[] {
  return labels.map((label) => (typeof label === "string" ? label : (label.name ?? "")));
}

/** Those of the names that it has, as it spells them. */
export function labelled(issue: Issue, ...names: string[]): string[] {
  return labelsOf(issue).filter((label) => names.some((name) => isSame(label, name)));
}

export function holdsOn(issue: Issue): string[] {
  return labelled(issue, ...Object.values(HOLDS));
}

/** What follows `key:` in a label. */
function valueFor(issue: Issue, key: string): string | undefined {
  const label = labelsOf(issue).find((name) => name.toLowerCase().startsWith(`${key}:`));
  return label?.slice(key.length + 1).trim() || undefined;
}

export function priorityOf(issue: Issue): number {
  const priority = valueFor(issue, "priority");
  return isSame(priority, "high") ? 0 : isSame(priority, "low") ? 2 : 1;
}

/** GitHub's times have no fractions, and dependencies change without them. */
export function revisionOf(issue: Issue): string {
  const { updated_at, title, body, state, comments, issue_dependencies_summary, sub_issues_summary } = issue;
  const links = [issue_dependencies_summary, sub_issues_summary];
  return digest([updated_at, title, body, state, comments, labelsOf(issue), links]);
}

/** A pull request, which can be a blocker, is done once it is merged. */
export function closedAs({ state, state_reason, pull_request }: Issue): "done" | "dropped" | undefined {
  if (state !== "closed") return undefined;
  const isDone = pull_request ? pull_request.merged_at : !["not_planned", "duplicate"].includes(state_reason ?? "");
  return isDone ? "done" : "dropped";
}

/** Why no agent takes it, whether or not it has the queue label. */
export function obstacleOf(issue: Issue): string | undefined {
  const [label] = labelled(issue, ...HANDS_OFF);
  const { total = 0, completed = 0 } = issue.sub_issues_summary ?? {};
  if (label) return `it is labelled ${label}`;
  return total > completed ? `it has ${count(total - completed, "open sub-issue")}` : undefined;
}

function standing(issue: Issue, queueLabel: string, history?: History): Pick<Ticket, "status" | "reason"> {
  const closed = closedAs(issue);
  if (closed) return { status: closed };
  if (issue.pull_request) return { status: "idle", reason: "it is an open pull request" };
  const [hold] = holdsOn(issue);
  const held = { status: "held", reason: hold ? `labelled ${hold}` : "its hold is not answered" } as const;
  if (labelled(issue, queueLabel).length === 0) return hold ? held : { status: "idle" };
  const reason = obstacleOf(issue) ?? history?.refusal;
  if (reason) return { status: "idle", reason };
  return (history?.isHeld ?? hold) ? held : { status: "queued" };
}

/** With no history it is only as the list shows it, and nobody has checked who wrote or queued it. */
export function ticketOf(issue: Issue, queueLabel: string, native: string[] = [], history?: History): Ticket {
  const id = String(issue.number);
  // A title is not Markdown: all of it is shown, except characters that have no shape.
  const [title, body] = [issue.title.replace(/[\p{DI}\p{Cc}]/gu, ""), visible(issue.body)];
  const ticket: Ticket = {
    id,
    title,
    text: [`# ${title}`, body, ...(history?.comments.length ? ["## Comments", ...history.comments] : [])].join("\n\n"),
    file: issue.html_url,
    ...standing(issue, queueLabel, history),
    answer: history?.answer || undefined,
    priority: priorityOf(issue),
    blockers: blockerLines(readBody(body).lines),
    labels: history?.labels.map((name) => name.toLowerCase()) ?? [],
    model: valueFor(issue, "model"),
    runtime: valueFor(issue, "runtime"),
    fingerprint: remoteFingerprint(id, title, body),
    revision: revisionOf(issue),
  };
  // A step that is run by hand takes an idle ticket too, so the words themselves are kept back.
  if (history && !history.isVouchedFor) {
    const text = `Nobody with write access has approved the text of issue ${id}. Change nothing, and report that.`;
    return { ...ticket, title: `Issue ${id}`, text, blockers: native };
  }
  const typed = resolveBlockers([ticket])[0]?.blockers ?? [];
  return { ...ticket, blockers: [...new Set([...native, ...typed.map((name) => numberIn(issue, name) ?? name)])] };
}

/** The number that an address or `owner/repo#3` names, if that is in the same repository as `beside`. */
export function numberIn(beside: Issue, name: string): string | undefined {
  const [ours, theirs] = [gitHubName(beside.html_url), gitHubName(name)];
  if (!ours || !theirs || (theirs.host ?? ours.host) !== ours.host) return undefined;
  return isSame(ours.owner, theirs.owner) && isSame(ours.repo, theirs.repo) ? String(theirs.number) : undefined;
}
