// Whom to believe about an issue. Anyone can write on a public one, so only those who can push count.

import { digest } from "../../digest.ts";
import { Failure } from "../../failure.ts";
import type { GitHub } from "../../github/client.ts";
import { type Comment, type Comments, callsAgent, kindOf, wordsOf } from "./comments.ts";
import { holdsOn, type Issue, labelled, labelsOf } from "./issue.ts";
import { HOLDS, isSame } from "./labels.ts";

export interface History {
  /** Someone who can push wrote its title and body, or queued them as they are now. */
  isVouchedFor: boolean;
  /** Why its queue label does not count. */
  refusal?: string;
  /** GitHub has yet to say who put that label on. */
  isEarly: boolean;
  /** It was held, and nobody who can push has answered. */
  isHeld: boolean;
  /** Those that someone who can push put on. An issue template's labels are its author's. */
  labels: string[];
  /** The replies to its last hold that call on an agent. */
  answer: string;
  /** Those that an agent may read. */
  comments: string[];
  /** The kit's last note, if nothing has been said or labelled since. */
  lastNote?: string;
}

interface Event {
  id?: number | bigint;
  event?: string;
  created_at: string;
  actor?: { login: string } | null;
  label?: { name: string | null };
}

const LAST_EDIT = `query ($owner: String!, $repo: String!, $number: Int!) {
  repository(owner: $owner, name: $repo) { issue(number: $number) { lastEditedAt } }
}`;

const timeOf = (item: { created_at: string } | undefined): number => (item ? Date.parse(item.created_at) : 0);

function latest(events: Event[], kind: string, ...labels: string[]): Event | undefined {
  return events.findLast(
    ({ event, label }) => event === kind && labels.some((name) => isSame(name, label?.name ?? "")),
  );
}

export class Historian {
  /** By issue, body and labelling, since GraphQL has no free 304s. */
  private readonly edits = new Map<string, boolean>();

  constructor(
    private readonly github: GitHub,
    private readonly comments: Comments,
    private readonly queueLabel: string,
  ) {}

  /** The issue was read first, so any edit that its text shows is also in what is read here. */
  async read(issue: Issue): Promise<History> {
    const { octokit, owner, repo, trusts } = this.github;
    const where = { owner, repo, issue_number: issue.number, per_page: 100 };
    const events: Event[] = await octokit.paginate(octokit.rest.issues.listEvents, where);
    const said = await this.trusted(issue.comments > 0 ? await this.comments.on(issue.number) : []);

    const hasLabel = labelled(issue, this.queueLabel).length > 0;
    const queuing = hasLabel ? latest(events, "labeled", this.queueLabel) : undefined;
    const isInside = await trusts(issue.user?.login);
    let doubt: string | undefined;
    if (!queuing) doubt = "GitHub does not say who queued it";
    else if (!(await trusts(queuing.actor?.login)))
      doubt = `it was queued by ${queuing.actor?.login ?? "a deleted user"}, who lacks write access`;
    else if (!isInside && (await this.isEditedSince(queuing, issue, events)))
      doubt = "its author lacks write access, and it was edited after it was queued";

    const labels: string[] = [];
    for (const name of labelsOf(issue))
      if (await trusts(latest(events, "labeled", name)?.actor?.login)) labels.push(name);

    const last = said.at(-1);
    const lastLabel = latest(events, "labeled", this.queueLabel, ...Object.values(HOLDS));
    return {
      isVouchedFor: isInside || !doubt,
      refusal: doubt && `${doubt}; read it, then remove ${this.queueLabel} and apply it again`,
      isEarly: hasLabel && !queuing,
      isHeld: await this.isHeld(issue, events, said, doubt ? undefined : queuing),
      labels,
      answer: said
        .slice(said.findLastIndex((note) => kindOf(note) === "hold") + 1)
        .filter(callsAgent)
        .map(wordsOf)
        .join("\n\n"),
      comments: said.map((comment) => `${kindOf(comment) ? "" : `**${comment.user?.login}**\n\n`}${wordsOf(comment)}`),
      lastNote: last && kindOf(last) && timeOf(last) > timeOf(lastLabel) ? last.body : undefined,
    };
  }

  private async trusted(all: Comment[]): Promise<Comment[]> {
    const said: Comment[] = [];
    for (const comment of all) {
      const [kind, login] = [kindOf(comment), comment.user?.login];
      if (kind === "progress" || kind === "status" || !wordsOf(comment)) continue;
      if ((await this.github.trusts(login)) || (kind && (await this.comments.isKit(login)))) said.push(comment);
    }
    return said;
  }

  /** An edit in the same second as the label counts as after it. */
  private async isEditedSince(queuing: Event, { number, body }: Issue, events: Event[]): Promise<boolean> {
    if (events.some((event) => event.event === "renamed" && timeOf(event) >= timeOf(queuing))) return true;
    const key = digest([number, body, queuing.created_at]);
    if (!this.edits.has(key)) {
      const { octokit, owner, repo } = this.github;
      type Answer = { repository?: { issue?: { lastEditedAt?: string | null } } };
      const edited = (await octokit.graphql<Answer>(LAST_EDIT, { owner, repo, number })).repository?.issue
        ?.lastEditedAt;
      if (edited === undefined) throw new Failure(`GitHub does not say when issue ${number} was last edited`);
      this.edits.set(key, edited !== null && !(Date.parse(edited) < timeOf(queuing)));
    }
    return this.edits.get(key) !== false;
  }

  private async isHeld(issue: Issue, events: Event[], said: Comment[], queuing?: Event): Promise<boolean> {
    const lastHold = (kind: string): Event | undefined => latest(events, kind, ...Object.values(HOLDS));
    if (holdsOn(issue).length === 0) {
      const removal = lastHold("unlabeled");
      const login = removal?.actor?.login;
      if (!removal || (await this.github.trusts(login)) || (await this.comments.isKit(login))) return false;
    }
    // A label that is still on from an earlier hold makes no event, so the note counts too.
    const since = Math.max(timeOf(lastHold("labeled")), timeOf(said.findLast((note) => kindOf(note) === "hold")));
    const answers = [queuing, ...said.filter((comment) => callsAgent(comment) || kindOf(comment) === "queued")];
    return since === 0 || !answers.some((answer) => timeOf(answer) > since);
  }
}
