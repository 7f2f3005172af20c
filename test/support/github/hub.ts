// The fake's one repository, and what people do in it. Node tests call these methods to set the scene.

import { spawnSync } from "node:child_process";
import { type Comment, type Issue, node, type Schemas, user } from "./shapes.ts";

export class Refusal extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

export function refuse(status: number = 404, message: string = "Not Found"): never {
  throw new Refusal(status, message);
}

export interface Call {
  login: string;
  /** What the route's pattern captured. */
  args: string[];
  query: URLSearchParams;
  // biome-ignore lint/suspicious/noExplicitAny: it is whatever the client sent
  body: any;
}

/** By "METHOD pattern". A path with no leading slash is below the repository. An array is paged. */
export type Routes = Record<string, (call: Call) => unknown>;

export const same = (a: string, b: string): boolean => a.toLowerCase() === b.toLowerCase();

export class Hub {
  readonly issues = new Map<number, Issue>();
  /** Each label's colour. */
  readonly labels = new Map<string, string>();
  /** Anyone else can only read. */
  readonly roles: Record<string, string> = {
    ...{ owner: "admin", kit: "write", writer: "write", triager: "triage" },
    // A workflow's token can write, but is no collaborator's.
    "github-actions[bot]": "workflow",
  };
  isPrivate = false;
  private serial = 1000;
  private time = 0;

  constructor(readonly bare: string = "") {}

  /** Each thing happens in a second of its own, since GitHub's times have no fractions. */
  now(): string {
    this.time = Math.max(this.time + 1, Math.floor(Date.now() / 1000));
    return new Date(this.time * 1000).toISOString().replace(".000", "");
  }

  nextId(): number {
    return this.serial++;
  }

  canPush(login: string): boolean {
    return ["admin", "maintain", "write", "workflow"].includes(this.roles[login] ?? "");
  }

  issue(number: number | string | undefined): Issue {
    return this.issues.get(Number(number)) ?? refuse();
  }

  /** Labels given here are the author's, as those of an issue template are. */
  open({ labels = [], ...fields }: Partial<Issue> = {}): Issue {
    const [number, at] = [Math.max(0, ...this.issues.keys()) + 1, this.now()];
    const issue: Issue = {
      ...{ id: this.nextId(), number, title: `Issue ${number}`, body: "", user: "owner", at, updatedAt: at },
      ...{ state: "open", reason: null, labels: [], comments: [], events: [], blockedBy: [], children: [] },
      ...fields,
    };
    this.issues.set(issue.number, issue);
    for (const name of labels) this.label(issue, name, issue.user);
    return issue;
  }

  record(issue: Issue, event: string, by: string, more: Partial<Schemas["issue-event"]> = {}): void {
    issue.updatedAt = this.now();
    const rest = { actor: user(by), commit_id: null, commit_url: null, created_at: issue.updatedAt };
    issue.events.push({ ...node("events", this.nextId()), event, ...rest, ...more });
  }

  label(issue: Issue, typed: string, by: string = "owner"): void {
    const name = [...this.labels.keys()].find((known) => same(known, typed)) ?? typed;
    if (issue.labels.includes(name)) return;
    if (!this.labels.has(name)) this.labels.set(name, "ededed");
    issue.labels.push(name);
    this.record(issue, "labeled", by, { label: { name, color: "ededed" } });
  }

  unlabel(issue: Issue, typed: string, by: string = "owner"): void {
    const name = issue.labels.find((known) => same(known, typed)) ?? refuse(404, "Label does not exist");
    issue.labels = issue.labels.filter((other) => other !== name);
    this.record(issue, "unlabeled", by, { label: { name, color: "ededed" } });
  }

  comment(issue: Issue, body: string, by: string = "owner"): Comment {
    issue.updatedAt = this.now();
    const comment = { id: this.nextId(), user: by, body, at: issue.updatedAt };
    issue.comments.push(comment);
    return comment;
  }

  edit(
    issue: Issue,
    to: Partial<Pick<Issue, "title" | "body" | "state">> & { state_reason?: Issue["reason"] },
    by: string = "owner",
  ): void {
    const { title = issue.title, body = issue.body, state = issue.state } = to;
    if (title !== issue.title) this.record(issue, "renamed", by, { rename: { from: issue.title, to: title } });
    if (body !== issue.body) {
      issue.updatedAt = this.now();
      Object.assign(issue, { editedAt: issue.updatedAt, editor: by });
    }
    if (state !== issue.state) {
      issue.reason = state === "closed" ? (to.state_reason ?? "completed") : "reopened";
      this.record(issue, state === "closed" ? "closed" : "reopened", by);
    }
    Object.assign(issue, { title, body, state });
  }

  /** Git in the bare repository. Nothing, if it fails. */
  git(...args: string[]): string | undefined {
    const identity = ["-c", "user.name=GitHub", "-c", "user.email=noreply@github.example"];
    const { status, stdout } = spawnSync("git", [`--git-dir=${this.bare}`, ...identity, ...args], { encoding: "utf8" });
    return status === 0 ? stdout.trim() : undefined;
  }

  commitOf(ref: string): string | undefined {
    return this.git("rev-parse", "-q", "--verify", `${ref}^{commit}`);
  }
}
