// Reads the queue from Linear, and keeps the last look, into which each later read or write of an issue is folded.

import type { Config } from "../../config/config.ts";
import { linearName } from "../names.ts";
import { PROPOSED } from "../proposal.ts";
import type { Listing, Survey, Surveyed, Ticket } from "../ticket.ts";
import { type Linear, NotFound, type Page } from "./client.ts";
import { closedAs, isFromMember, isVouchedFor, labelOn, obstacleOf, toTicket } from "./issue.ts";
import { byIds } from "./lookup.ts";
import { type Change, type Comment, type Issue, OPEN, QUERIES, type Team } from "./queries.ts";
import { findTeam } from "./team.ts";

export interface Seen {
  issue: Issue;
  ticket: Ticket;
}

/** Looking takes at most this much of the key's limits. The rest is for writes, and for its owner's other tools. */
const SHARE = 0.5;

export class Reader {
  private known?: Team;
  private look?: Promise<Map<string, Seen>>;
  private nextLook = 0;
  /** What was read or written since the last look began, and so may be newer than it. Nothing, for one that is gone. */
  private since = new Map<string, Seen | undefined>();
  private readonly vouched = new Map<string, { version: string; history: Change[] }>();

  constructor(
    private readonly linear: Linear,
    private readonly config: Config,
  ) {}

  async team(): Promise<Team> {
    this.known ??= await findTeam(this.linear, this.config.AGENT_LINEAR_TEAM);
    return this.known;
  }

  /** A look that failed is the answer, too, until the next one is due. */
  async list(): Promise<Listing> {
    if (!this.look || Date.now() >= this.nextLook) {
      const usedBefore = this.linear.usedMs;
      this.nextLook = Infinity;
      this.since = new Map();
      this.look = this.lookNow().finally(() => {
        const earned = (this.linear.usedMs - usedBefore) / SHARE;
        this.nextLook = Date.now() + Math.max(this.config.AGENT_IDLE_SLEEP * 1000, earned);
      });
    }
    const [look, since] = [this.look, this.since];
    const seen = new Map<string, Seen | undefined>(await look);
    for (const [id, now] of since) seen.set(id, now && newer(seen.get(id), now));
    return { tickets: [...seen.values()].flatMap((it) => it?.ticket ?? []), problems: [] };
  }

  /** `typed` is an identifier, an address, or a number in the team. */
  async read(typed: string): Promise<(Seen & { comments: Comment[] }) | undefined> {
    const { key } = await this.team();
    const name = linearName(typed.trim().replace(/^#?(?=\d+$)/, `${key}-`));
    if (!name) return undefined;
    try {
      const { issue } = await this.linear.call<{ issue: Issue & { comments: Page<Comment> } }>(QUERIES.issue, {
        id: name.id,
      });
      if (name.workspace && name.workspace !== linearName(issue.url)?.workspace) return undefined;
      // An issue that moves to another team gets a new identifier, and Linear still finds it by the old one.
      if (issue.identifier !== name.id) this.since.set(name.id, undefined);
      const comments = await this.linear.all(QUERIES.comments, { id: issue.id }, issue.comments);
      return { ...(await this.remember(issue)), comments };
    } catch (error) {
      if (!(error instanceof NotFound)) throw error;
      this.since.set(name.id, undefined);
    }
  }

  /** A deleted issue counts as archived, and so is among the proposed. */
  async survey(which: Survey): Promise<Surveyed[]> {
    const wanted = which === "open" ? { state: OPEN } : { labels: { some: { name: { eqIgnoreCase: PROPOSED } } } };
    const filter = { team: { id: { eq: (await this.team()).id } }, ...wanted };
    const found: Surveyed[] = [];
    for (const issue of await this.linear.all<Issue>(QUERIES.issues, { filter, archived: which !== "open" })) {
      const { ticket } = await this.complete(issue);
      found.push({ ...ticket, isOutside: !isFromMember(issue), obstacle: obstacleOf(issue) });
    }
    return found;
  }

  async remember(issue: Issue): Promise<Seen> {
    const seen = await this.complete(issue);
    if (issue.team.id === this.known?.id)
      this.since.set(issue.identifier, newer(this.since.get(issue.identifier), seen));
    return seen;
  }

  private async lookNow(): Promise<Map<string, Seen>> {
    const team = await this.team();
    const labels = { some: { name: { eqIgnoreCase: this.config.AGENT_LABEL } } };
    const filter = { team: { id: { eq: team.id } }, labels, state: OPEN };
    const seen = new Map<string, Seen>();
    for (const issue of await this.linear.all<Issue>(QUERIES.issues, { filter, archived: false }))
      seen.set(issue.identifier, await this.complete(issue));

    // Blockers in other teams are left to lib/trackers/outside.ts, so that they can never be taken for work.
    const missing = [...seen.values()]
      .flatMap(({ ticket }) => ticket.blockers)
      .filter((id) => !seen.has(id) && linearName(id)?.id === id && id.startsWith(`${team.key}-`));
    for (const issue of await byIds<Issue>(this.linear, QUERIES.issues, missing))
      seen.set(issue.identifier, await this.complete(issue));
    return seen;
  }

  /** Fetches what did not fit in the issue's first pages. */
  private async complete(issue: Issue): Promise<Seen> {
    const scope = { team: (await this.team()).key, label: this.config.AGENT_LABEL };
    const fill = async <T>(query: string, page: Page<T>): Promise<void> => {
      page.nodes = await this.linear.all(query, { id: issue.id }, page);
    };
    await fill(QUERIES.labels, issue.labels);
    const queueLabel = labelOn(issue, scope.label);
    // What blocks an issue that is not in the queue is never looked up, and would only show as unknown.
    if (!queueLabel || closedAs(issue)) return { issue, ticket: { ...toTicket(issue, scope), blockers: [] } };
    await fill(QUERIES.relations, issue.inverseRelations);
    await fill(QUERIES.children, issue.children);
    return { issue, ticket: toTicket(issue, scope, await this.historyOf(issue, queueLabel.id)) };
  }

  /** A member's issue needs none. One that does not vouch for the queue label may be behind, and is not kept. */
  private async historyOf(issue: Issue, labelId: string): Promise<Change[]> {
    if (isFromMember(issue)) return [];
    const version = JSON.stringify([issue.updatedAt, issue.title, issue.description]);
    const known = this.vouched.get(issue.id);
    if (known?.version === version) return known.history;
    const history = await this.linear.all<Change>(QUERIES.history, { id: issue.id });
    if (isVouchedFor(history, labelId)) this.vouched.set(issue.id, { version, history });
    return history;
  }
}

function newer(before: Seen | undefined, now: Seen): Seen {
  return before && before.issue.updatedAt > now.issue.updatedAt ? before : now;
}
