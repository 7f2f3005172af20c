// Reads the queue for about one request a page, and remembers it between looks.

import pLimit from "p-limit";
import type { Config } from "../../config/config.ts";
import { Failure, Fatal, messageOf } from "../../failure.ts";
import { type GitHub, ifMissing, statusOf } from "../../github/client.ts";
import { gitHubName } from "../names.ts";
import { bareId, type Listing, type Problem, type Ticket } from "../ticket.ts";
import type { Historian, History } from "./history.ts";
import { holdsOn, type Issue, numberIn, priorityOf, revisionOf, ticketOf } from "./issue.ts";
import { isSame } from "./labels.ts";

export interface Seen {
  issue: Issue;
  ticket: Ticket;
  history?: History;
}

/** How many issues by outside authors a look checks. The rest are checked when they are taken. */
const FIRST_FEW = 5;
/** How many blockers outside the queue a look reads again, in turns. */
const RECHECKS = { open: 20, closed: 5 };
/** A 404 uses quota. */
const MISSING_MS = 3_600_000;
const MAX_PROBLEMS = 3;

const isNumber = (id: string): boolean => /^\d{1,9}$/.test(id);

export class Reader {
  /** What the last look listed, and what has been read since. */
  private seen = new Map<string, Seen>();
  private readonly blockers = new Map<string, { ticket?: Ticket; at: number }>();
  private problems: Problem[] = [];
  private last?: { look: Promise<void>; dueAt: number };
  // GitHub asks for one request at a time, and a look must not overwrite a later read.
  private readonly inTurn = pLimit(1);

  constructor(
    private readonly github: GitHub,
    private readonly historian: Historian,
    private readonly config: Config,
  ) {}

  /** After a look that failed, it throws until the next one. */
  async list(): Promise<Listing> {
    if (!this.last || performance.now() >= this.last.dueAt) {
      const look = this.inTurn(() => this.look()).finally(() => {
        last.dueAt = performance.now() + this.config.AGENT_IDLE_SLEEP * 1000;
      });
      const last = { look, dueAt: Infinity };
      this.last = last;
    }
    await this.last.look;
    const outside = [...this.blockers].flatMap(([id, { ticket }]) => (ticket && !this.seen.has(id) ? [ticket] : []));
    return { tickets: [...[...this.seen.values()].map(({ ticket }) => ticket), ...outside], problems: this.problems };
  }

  /** Closing a sub-issue frees its parent, which only a look can tell. */
  lookAgain(): void {
    if ([...this.seen.values()].some(({ issue }) => issue.sub_issues_summary?.total)) this.last = undefined;
  }

  read(typed: string): Promise<Required<Seen> | undefined> {
    const name = gitHubName(typed.trim());
    const id = name && this.isOurs(`/${name.owner}/${name.repo}`) ? String(name.number) : bareId(typed.trim());
    return this.inTurn(async () => {
      const issue = isNumber(id) ? await this.fetch(id) : undefined;
      if (!issue || issue.pull_request) return void this.seen.delete(id);
      const history = await this.historian.read(issue);
      const seen = { issue, history, ticket: await this.ticketOf(issue, history) };
      for (const blocker of seen.ticket.blockers)
        if (isNumber(blocker) && !this.seen.has(blocker) && !this.blockers.has(blocker))
          await this.readBlocker(blocker);
      this.seen.set(id, seen);
      this.blockers.delete(id);
      this.problems = this.problems.filter((problem) => problem.id !== id);
      return seen;
    });
  }

  private async look(): Promise<void> {
    const [seen, problems] = [new Map<string, Seen>(), [] as Problem[]];
    // One issue that cannot be read is named, and does not stop the rest. Several mean that GitHub is in trouble.
    const orProblem = (id: string, work: Promise<unknown>): Promise<unknown> =>
      work.catch((error) => {
        if (error instanceof Fatal || problems.length >= MAX_PROBLEMS) throw error;
        problems.push({ id, file: `issue ${id}`, message: messageOf(error) });
      });

    let checks = FIRST_FEW;
    for (const issue of await this.queued()) {
      const id = String(issue.number);
      const mayBeOutside = !["OWNER", "MEMBER", "COLLABORATOR"].includes(issue.author_association ?? "");
      const needsHistory = holdsOn(issue).length > 0 || (mayBeOutside && checks-- > 0);
      await orProblem(
        id,
        this.refresh(issue, needsHistory).then((now) => seen.set(id, now)),
      );
    }

    const named = [...seen.values()].flatMap(({ ticket }) => ticket.blockers);
    const wanted = new Set(named.filter((id) => isNumber(id) && !seen.has(id)));
    for (const { id = "" } of problems) wanted.delete(id);
    for (const id of this.blockers.keys()) if (!wanted.has(id)) this.blockers.delete(id);
    for (const id of [...this.dueBlockers(), ...[...wanted].filter((id) => !this.blockers.has(id))])
      await orProblem(id, this.readBlocker(id));
    [this.seen, this.problems] = [seen, problems];
  }

  /** In the order in which they would be taken. */
  private async queued(): Promise<Issue[]> {
    const listed = await listIssues(this.github, { labels: this.config.AGENT_LABEL });
    return listed.sort((a, b) => priorityOf(a) - priorityOf(b));
  }

  private async refresh(issue: Issue, needsHistory: boolean): Promise<Seen> {
    const before = this.seen.get(String(issue.number));
    // The list can lag behind a read, and show a closed issue as open.
    if (before && before.issue.updated_at > issue.updated_at) return before;
    const isCurrent = before?.history ? !before.history.isEarly : !needsHistory;
    if (before?.ticket.revision === revisionOf(issue) && isCurrent) return before;
    const history = needsHistory || before?.history ? await this.historian.read(issue) : undefined;
    return { issue, history, ticket: await this.ticketOf(issue, history) };
  }

  private async ticketOf(issue: Issue, history?: History): Promise<Ticket> {
    const { octokit, owner, repo } = this.github;
    const route = "GET /repos/{owner}/{repo}/issues/{issue_number}/dependencies/blocked_by";
    // Closed ones count too, since one that was not planned keeps blocking.
    const native = issue.issue_dependencies_summary?.total_blocked_by
      ? await octokit.paginate(route, { owner, repo, issue_number: issue.number, per_page: 100 })
      : [];
    const names = native.map(({ html_url }) => {
      const name = gitHubName(html_url);
      return numberIn(issue, html_url) ?? (name ? `${name.owner}/${name.repo}#${name.number}` : html_url);
    });
    const hidden =
      (issue.issue_dependencies_summary?.blocked_by ?? 0) - native.filter(({ state }) => state === "open").length;
    if (hidden > 0) names.push("an issue that the token cannot see");
    return ticketOf(issue, this.config.AGENT_LABEL, names, history);
  }

  private dueBlockers(): string[] {
    const left = { ...RECHECKS };
    return [...this.blockers]
      .sort(([, a], [, b]) => a.at - b.at)
      .filter(([, { ticket, at }]) => {
        if (!ticket) return performance.now() - at > MISSING_MS;
        return left[ticket.status === "done" ? "closed" : "open"]-- > 0;
      })
      .map(([id]) => id);
  }

  private async readBlocker(id: string): Promise<void> {
    const issue = await this.fetch(id);
    const ticket = issue && { ...ticketOf(issue, this.config.AGENT_LABEL), blockers: [] };
    // It is queued and the list has yet to show it. Until then, its own blockers are unknown.
    if (ticket?.status === "queued") ticket.status = "idle";
    this.blockers.set(id, { ticket, at: performance.now() });
  }

  private async fetch(id: string): Promise<Issue | undefined> {
    const { octokit, owner, repo } = this.github;
    const found = await octokit.rest.issues.get({ owner, repo, issue_number: Number(id) }).catch(ifMissing);
    if (found && this.isOurs(found.data.repository_url)) return found.data;
    // A token that has lost the repository gets 404s too. GitHub redirects for a renamed one, and for a moved issue.
    const { data: ours } = await octokit.rest.repos.get({ owner, repo });
    return found?.data.repository_url === ours.url ? found.data : undefined;
  }

  private isOurs(path: string): boolean {
    return isSame(path.split("/").slice(-2).join("/"), `${this.github.owner}/${this.github.repo}`);
  }
}

/** Every page, and no pull requests. */
export async function listIssues(github: GitHub, filter: { labels?: string; state?: "all" }): Promise<Issue[]> {
  const { octokit, owner, repo } = github;
  // Oldest first, so that a new issue changes only the last page's ETag.
  const query = { owner, repo, ...filter, direction: "asc", per_page: 100 } as const;
  const listed = await octokit.paginate(octokit.rest.issues.listForRepo, query).catch((error) => {
    if (statusOf(error) !== 404) throw error;
    throw new Failure(`GitHub has no ${owner}/${repo}, or the token cannot see its issues; check both`);
  });
  return listed.filter((issue) => !issue.pull_request);
}
