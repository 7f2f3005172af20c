// What the fake keeps, and how GitHub shows it. tsc checks each shape against GitHub's OpenAPI description.

import type { components } from "@octokit/openapi-types";

export type Schemas = components["schemas"];

export interface Comment {
  id: number;
  user: string;
  body: string;
  at: string;
  editedAt?: string;
  editor?: string;
}

export interface Issue extends Comment {
  number: number;
  title: string;
  state: "open" | "closed";
  reason: Schemas["issue"]["state_reason"];
  labels: string[];
  updatedAt: string;
  comments: Comment[];
  events: Schemas["issue-event"][];
  /** Numbers here, or issues as another repository shows them. */
  blockedBy: (number | Schemas["issue"])[];
  children: number[];
  pull?: Pull;
}

export interface Pull {
  head: string;
  base: string;
  draft: boolean;
  /** The head when it was last seen, which outlives the branch. */
  sha: string;
  merge?: { sha: string; by: string; at: string };
  reviews: Schemas["pull-request-review"][];
  comments: Schemas["pull-request-review-comment"][];
}

export const NAME = "acme/shop";
export const WEB = `https://github.example/${NAME}`;
export const API = `https://api.github.example/repos/${NAME}`;

export function node(kind: string, id: number): { id: number; node_id: string; url: string } {
  return { id, node_id: `${kind}_${id}`, url: `${API}/${kind}/${id}` };
}

/** Addresses that nothing follows. */
function links<Name extends string>(...names: Name[]): Record<`${Name}_url`, string> {
  return Object.fromEntries(names.map((name) => [`${name}_url`, WEB])) as Record<`${Name}_url`, string>;
}

export function user(login: string): Schemas["simple-user"] {
  return {
    ...node(
      "users",
      Buffer.from(login).reduce((sum, byte) => sum + byte),
    ),
    ...links("avatar", "html", "followers", "following", "gists", "starred", "subscriptions", "organizations"),
    ...links("repos", "events", "received_events"),
    login,
    gravatar_id: null,
    type: login.endsWith("[bot]") ? "Bot" : "User",
    site_admin: false,
  };
}

export function label(name: string, color: string = "ededed"): Schemas["label"] & { description: string } {
  return { ...node("labels", 1), name, color, description: "", default: false };
}

export function comment(of: Issue, { id, body, at, editedAt, user: login }: Comment): Schemas["issue-comment"] {
  return {
    ...node("comments", id),
    html_url: `${WEB}/issues/${of.number}#issuecomment-${id}`,
    issue_url: `${API}/issues/${of.number}`,
    user: user(login),
    body,
    created_at: at,
    updated_at: editedAt ?? at,
  };
}

function common(it: Issue) {
  return {
    ...node("issues", it.id),
    ...links("comments"),
    html_url: `${WEB}/${it.pull ? "pull" : "issues"}/${it.number}`,
    number: it.number,
    title: it.title,
    body: it.body || null,
    state: it.state,
    user: user(it.user),
    labels: it.labels.map((name) => label(name)),
    assignee: null,
    milestone: null,
    locked: false,
    comments: it.comments.length,
    // As for a private member of an organization: it says nothing of what they may do.
    author_association: "NONE" as const,
    created_at: it.at,
    updated_at: it.updatedAt,
    closed_at: it.state === "closed" ? it.updatedAt : null,
  };
}

export function issue(it: Issue, all: Map<number, Issue>): Schemas["issue"] {
  const open = (list: Issue["blockedBy"]): number =>
    list.filter((other) => (typeof other === "number" ? all.get(other) : other)?.state === "open").length;
  const [total, completed] = [it.children.length, it.children.length - open(it.children)];
  const urls = { ...links("diff", "html", "patch"), url: API };
  return {
    ...common(it),
    ...links("labels", "events"),
    repository_url: API,
    state_reason: it.reason,
    pull_request: it.pull && { ...urls, merged_at: it.pull.merge?.at ?? null },
    sub_issues_summary: { total, completed, percent_completed: total && Math.floor((100 * completed) / total) },
    issue_dependencies_summary: {
      blocked_by: open(it.blockedBy),
      total_blocked_by: it.blockedBy.length,
      blocking: 0,
      total_blocking: 0,
    },
  };
}

/** The repository at each end has only its name. */
type End = Omit<Schemas["pull-request"]["head"], "repo"> & { repo: Pick<Schemas["repository"], "full_name"> };
export type PullRequest = Omit<Schemas["pull-request"], "head" | "base" | "_links"> & { head: End; base: End };

export function pull(it: Issue, of: Pull, baseSha: string, mergeable: boolean | null): PullRequest {
  const end = (ref: string, sha: string): End => ({
    label: `acme:${ref}`,
    ref,
    sha,
    user: user("acme"),
    repo: { full_name: NAME },
  });
  return {
    ...common(it),
    ...links("diff", "patch", "issue", "commits", "review_comments", "review_comment", "statuses"),
    head: end(of.head, of.sha),
    base: end(of.base, baseSha),
    draft: of.draft,
    auto_merge: null,
    merged: Boolean(of.merge),
    merged_at: of.merge?.at ?? null,
    merged_by: of.merge ? user(of.merge.by) : null,
    merge_commit_sha: of.merge?.sha ?? null,
    mergeable,
    mergeable_state: mergeable === null ? "unknown" : mergeable ? "clean" : "dirty",
    maintainer_can_modify: false,
    review_comments: of.comments.length,
    commits: 1,
    additions: 0,
    deletions: 0,
    changed_files: 0,
  };
}
