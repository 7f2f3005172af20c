// A Linear issue as a ticket, and whose words in it an agent may read. Pure functions over Linear's answers.

import { digest } from "../../digest.ts";
import { resolveBlockers } from "../blockers.ts";
import { fieldKey } from "../front-matter.ts";
import { blockerLines, readBody } from "../markdown.ts";
import { linearName } from "../names.ts";
import { remoteFingerprint, type Status, type Ticket } from "../ticket.ts";
import { type Brief, type Change, type Comment, type Issue, OPEN, type User } from "./queries.ts";

export const HOLDS = { held: "ready-for-human", asked: "needs-decision" };
const HANDS_OFF = ["human-only", "human-takeover", "blocked"];
export const PROGRESS = "**Nightcrew progress**";

/** By Linear's number: none, urgent, high, medium and low. */
const PRIORITIES = [1, 0, 0, 1, 2];
const CODE_OR_HIDDEN = /(^```[\s\S]*?^```|`[^`\n]+`)|<!--[\s\S]*?(?:-->|(?![\s\S]))/gm;

export interface Scope {
  team: string;
  label: string;
}

export function closedAs({ state, archivedAt }: Brief): "done" | "dropped" | undefined {
  if (state.type === "completed") return "done";
  if (archivedAt || OPEN.type.nin.includes(state.type)) return "dropped";
}

export function labelOn(issue: Issue, name: string): { id: string } | undefined {
  return issue.labels.nodes.find((label) => fieldKey(label.name) === fieldKey(name));
}

function isMember(user: User | null, ...standIns: (object | null)[]): boolean {
  return user !== null && (user.isMe || !(user.app || user.guest)) && !standIns.some(Boolean);
}

export function isFromMember(issue: Issue): boolean {
  return isMember(issue.creator, issue.botActor, issue.externalUserCreator, issue.asksExternalUserRequester);
}

export function isProgress({ user, body }: Comment): boolean {
  return Boolean(user?.isMe) && body.startsWith(PROGRESS);
}

/** Whether a member put the label on, and nobody else has edited the issue since. */
export function isVouchedFor(history: Change[], labelId: string): boolean {
  const byMember = (change: Change): boolean =>
    isMember(change.actor, change.botActor) && (change.descriptionUpdatedBy ?? []).every((user) => isMember(user));
  const edits = history.filter((change) => (change.updatedDescription || change.toTitle) && !byMember(change));
  const labelled = history
    .filter(({ addedLabelIds }) => addedLabelIds?.includes(labelId))
    .sort((a, b) => a.createdAt.localeCompare(b.createdAt))
    .at(-1);
  return labelled !== undefined && byMember(labelled) && edits.every(({ updatedAt }) => updatedAt < labelled.createdAt);
}

/** Why no agent takes it, whether or not it has the queue label. */
export function obstacleOf(issue: Issue): string | undefined {
  const label = HANDS_OFF.find((name) => labelOn(issue, name));
  return label && `labelled ${label}`;
}

function standing(issue: Issue, scope: Scope, isTrusted: boolean): { status: Status; reason?: string } {
  const closed = closedAs(issue);
  if (closed) return { status: closed };
  if (issue.team.key !== scope.team) return { status: "idle", reason: `it is not in the team ${scope.team}` };
  const hold = Object.values(HOLDS).find((name) => labelOn(issue, name));
  if (hold) return { status: "held", reason: `labelled ${hold}` };
  if (!labelOn(issue, scope.label)) return { status: "idle" };
  if (obstacleOf(issue)) return { status: "idle", reason: obstacleOf(issue) };
  if (isTrusted) return { status: "queued" };
  const reason = `it came from outside the workspace, so a member must read it, then remove ${scope.label} and add it again`;
  return { status: "idle", reason };
}

/** Linear turns a new label that is typed as model:x into the label x, in the group model. */
function namesOf(labels: Issue["labels"]["nodes"]): string[] {
  return labels.flatMap(({ name, parent }) => (parent ? [name, `${parent.name}:${name}`] : [name]));
}

/** On an issue from outside the workspace, a label counts only as far as `history` vouches for it. */
export function toTicket(issue: Issue, scope: Scope, history: Change[] = []): Ticket {
  const { identifier: id, title, url, labels } = issue;
  const description = visible(issue.description ?? "");
  const names = namesOf(labels.nodes);
  const trusted = labels.nodes.filter((label) => isFromMember(issue) || isVouchedFor(history, label.id));
  const isTrusted = trusted.some((label) => label === labelOn(issue, scope.label));
  const chosen = (key: string): string | undefined =>
    names.map((name) => new RegExp(`^${key}\\s*:\\s*(\\S.*)`, "i").exec(name)?.[1]).find(Boolean);
  const ticket: Ticket = {
    id,
    title,
    text: `# ${title}\n\n${description}\n`,
    file: url,
    ...standing(issue, scope, isTrusted),
    priority: PRIORITIES[issue.priority] ?? 1,
    blockers: blockerLines(readBody(description).lines).map((line) => line.replace(/\\(?=[_#-])/g, "")),
    labels: namesOf(trusted).map((name) => name.toLowerCase()),
    model: chosen("model"),
    runtime: chosen("runtime"),
    fingerprint: remoteFingerprint(id, title, description),
    revision: digest(JSON.stringify([issue.updatedAt, title, description, names.sort()])),
  };

  const home = linearName(url)?.workspace;
  const typed = resolveBlockers([ticket]).flatMap(({ blockers }) => blockers);
  const blockers = [
    ...issue.inverseRelations.nodes.filter(({ type }) => type === "blocks").map(({ issue }) => issue.identifier),
    ...issue.children.nodes.map(({ identifier }) => identifier),
    ...typed.map((name) => {
      const found = linearName(name);
      return found && (found.workspace ?? home) === home ? found.id : name;
    }),
  ];
  return { ...ticket, blockers: [...new Set(blockers)] };
}

export function withComments(ticket: Ticket, comments: Comment[]): Ticket {
  const said = comments
    .filter((comment) => isMember(comment.user, comment.botActor, comment.externalUser) && !isProgress(comment))
    .sort((a, b) => a.createdAt.localeCompare(b.createdAt))
    .map(({ user, createdAt, body }) => `**${user?.name}, ${createdAt.slice(0, 10)}:** ${visible(body)}\n`);
  return said.length > 0 ? { ...ticket, text: [ticket.text, "## Comments\n", ...said].join("\n") } : ticket;
}

function visible(markdown: string): string {
  return markdown.replace(CODE_OR_HIDDEN, "$1").trim();
}
