// All that the kit asks of Linear, and the shapes of the answers. The tests check each against Linear's schema.
// A query may cost 10,000 points, and nested page sizes multiply, so inner pages are small and followed when full.

import type { Page } from "./client.ts";

export interface User {
  name: string;
  app: boolean;
  guest: boolean;
  isMe: boolean;
}

export interface State {
  id: string;
  type: string;
  position: number;
}

export interface Team {
  id: string;
  key: string;
}

/** Enough to say whether an issue is done. */
export interface Brief {
  identifier: string;
  url: string;
  archivedAt: string | null;
  state: { type: string };
}

export interface Issue extends Brief {
  id: string;
  title: string;
  description: string | null;
  priority: number;
  updatedAt: string;
  team: Team;
  creator: User | null;
  botActor: object | null;
  externalUserCreator: object | null;
  asksExternalUserRequester: object | null;
  labels: Page<{ id: string; name: string; parent: { name: string } | null }>;
  inverseRelations: Page<{ type: string; issue: { identifier: string } }>;
  children: Page<{ identifier: string }>;
}

export interface Comment {
  id: string;
  body: string;
  createdAt: string;
  user: User | null;
  botActor: object | null;
  externalUser: object | null;
}

export interface Change {
  createdAt: string;
  updatedAt: string;
  actor: User | null;
  botActor: object | null;
  addedLabelIds: string[] | null;
  toTitle: string | null;
  updatedDescription: boolean | null;
  descriptionUpdatedBy: User[] | null;
}

export const OPEN = { type: { nin: ["completed", "canceled", "duplicate"] } };

const page = (fields: string): string => `{ nodes { ${fields} } pageInfo { hasNextPage endCursor } }`;
const user = "{ name app guest isMe }";
const brief = "identifier url archivedAt state { type }";
const labels = (size: string): string => `labels(${size}) ${page("id name parent { name }")}`;
const relations = (size: string): string =>
  `inverseRelations(${size}, includeArchived: true) ${page("type issue { identifier }")}`;
const children = (size: string): string =>
  `children(${size}, filter: { state: { type: { nin: ${JSON.stringify(OPEN.type.nin)} } } }) ${page("identifier")}`;
const comments = (size: string): string =>
  `comments(${size}) ${page(`id body createdAt user ${user} botActor { type } externalUser { id }`)}`;
const history = (size: string): string =>
  `history(${size}) ${page(`createdAt updatedAt actor ${user} botActor { type } addedLabelIds toTitle
    updatedDescription descriptionUpdatedBy ${user}`)}`;
const issue = `${brief} id title description priority updatedAt team { id key }
  creator ${user} botActor { type } externalUserCreator { id } asksExternalUserRequester { id }
  ${labels("first: 10")} ${relations("first: 10")} ${children("first: 10")}`;

const inIssue = (name: string, connection: (size: string) => string): string =>
  `query ${name}($id: String!, $after: String) { issue(id: $id) { page: ${connection("first: 100, after: $after")} } }`;

export const QUERIES = {
  teams: `query Teams($after: String) { page: teams(first: 100, after: $after) ${page("id key")} }`,
  states: `query States($filter: WorkflowStateFilter!, $after: String) {
    page: workflowStates(filter: $filter, first: 50, after: $after) ${page("id type position")} }`,
  findLabels: `query FindLabels($filter: IssueLabelFilter!, $after: String) {
    page: issueLabels(filter: $filter, first: 50, after: $after) ${page("id team { id }")} }`,
  issues: `query Issues($filter: IssueFilter!, $archived: Boolean!, $after: String) {
    page: issues(filter: $filter, includeArchived: $archived, first: 50, after: $after) ${page(issue)} }`,
  briefs: `query Briefs($filter: IssueFilter!, $archived: Boolean!, $after: String) {
    page: issues(filter: $filter, includeArchived: $archived, first: 100, after: $after) ${page(brief)} }`,
  issue: `query Issue($id: String!) { issue(id: $id) { ${issue} ${comments("first: 50")} } }`,
  labels: inIssue("Labels", labels),
  relations: inIssue("Relations", relations),
  children: inIssue("Children", children),
  comments: inIssue("Comments", comments),
  history: inIssue("History", history),

  createIssue: `mutation CreateIssue($input: IssueCreateInput!) {
    result: issueCreate(input: $input) { success issue { identifier } } }`,
  updateIssue: `mutation UpdateIssue($id: String!, $input: IssueUpdateInput!) {
    result: issueUpdate(id: $id, input: $input) { success issue { ${issue} } } }`,
  createLabel: `mutation CreateLabel($input: IssueLabelCreateInput!) {
    result: issueLabelCreate(input: $input) { success issueLabel { id } } }`,
  createComment: `mutation CreateComment($input: CommentCreateInput!) {
    result: commentCreate(input: $input) { success comment { id } } }`,
  updateComment: `mutation UpdateComment($id: String!, $input: CommentUpdateInput!) {
    result: commentUpdate(id: $id, input: $input) { success } }`,
};
