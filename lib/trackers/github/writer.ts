// What the kit writes on issues. Labels are added and removed, never set, so that a person's own stay.

import type { Config } from "../../config/config.ts";
import { Failure, messageOf } from "../../failure.ts";
import { fit, type GitHub, ifMissing, visible } from "../../github/client.ts";
import { oneLine, say } from "../../terminal.ts";
import { introOf, labelsFor, proposalText } from "../proposal.ts";
import type { NewStatus } from "../ticket.ts";
import { type Comments, type Kind, marked } from "./comments.ts";
import { closedAs, holdsOn, type Issue, labelled, obstacleOf } from "./issue.ts";
import { HOLDS, isSame, PRODUCED, TRIAGE, WORKING } from "./labels.ts";
import type { Reader, Seen } from "./reader.ts";

export class Writer {
  private readonly working = new Map<string, boolean>();
  /** A new issue takes a moment to show in the list. */
  private readonly proposed = new Map<number, Issue>();

  constructor(
    private readonly github: GitHub,
    private readonly reader: Reader,
    private readonly comments: Comments,
    private readonly config: Config,
  ) {}

  async update(id: string, status: NewStatus, note: string = ""): Promise<void> {
    const seen = await this.read(id);
    this.working.delete(id);
    if (status === "done") return this.close(seen, note);
    if (status === "queued") await this.queue(seen, note);
    else await this.hold(seen, status, note);
    const { ticket } = await this.read(id);
    if (status === "queued" && ticket.status !== "queued")
      throw new Failure(`issue ${id} is still not queued: ${ticket.reason} (${ticket.file})`);
  }

  async progress(id: string, markdown: string, isWorking: boolean): Promise<void> {
    if (!isWorking || !this.working.get(id)) {
      const { issue, ticket } = await this.read(id);
      // This runs behind the work, so the ticket may have been held or closed by now.
      if (isWorking && ticket.status === "queued") await this.relabel(issue, [WORKING], holdsOn(issue));
      else await this.relabel(issue, [], [WORKING, ...(ticket.status === "done" ? holdsOn(issue) : [])]);
      this.working.set(id, isWorking);
    }
    await this.comments.keep(Number(id), "progress", markdown);
  }

  async propose(typedTitle: string, text: string, originId: string, criteria: string[] = []): Promise<string> {
    const { octokit, owner, repo } = this.github;
    const title = fit(oneLine(typedTitle, 120)) || "Follow-up";
    const intro = introOf(originId, `#${originId}`);
    const query = { owner, repo, labels: PRODUCED, state: "all", direction: "asc", per_page: 100 } as const;
    const earlier = await octokit.paginate(octokit.rest.issues.listForRepo, query);
    const known = new Map([...this.proposed, ...earlier.map((issue) => [issue.number, issue] as const)]);
    // What was done may be needed again. What is open, or was turned down, is not proposed twice.
    const same = [...known.values()]
      .filter((issue) => !issue.pull_request && isSame(issue.title, title))
      .find((issue) => closedAs(issue) !== "done" || issue.body?.startsWith(intro));
    if (same) return String(same.number);

    const body = fit(proposalText(intro, text, criteria, visible));
    const labels = [TRIAGE, PRODUCED, ...labelsFor(originId)].filter((name) => !isSame(name, this.config.AGENT_LABEL));
    const { data } = await octokit.rest.issues.create({ owner, repo, title, body, labels });
    this.proposed.set(data.number, data);
    return String(data.number);
  }

  /** The note goes first, so that no hold lacks its reason. */
  private async hold(seen: Required<Seen>, status: keyof typeof HOLDS, note: string): Promise<void> {
    const label = HOLDS[status];
    const help =
      `From here, reply with \`@agent\` and your ${status === "asked" ? "answer" : "instructions"}, and the next pass ` +
      `reads it. Removing \`${label}\` also queues it again. Either needs write access.`;
    await this.note(seen, "hold", note || "held", help);
    await this.relabel(seen.issue, [label], [WORKING, ...holdsOn(seen.issue).filter((name) => !isSame(name, label))]);
  }

  private async queue(seen: Required<Seen>, note: string): Promise<void> {
    const { issue, history } = seen;
    const label = this.config.AGENT_LABEL;
    // The kit's label would vouch for words that nobody may have read.
    const unread = `its author lacks write access; read it, then apply ${label} afresh on GitHub`;
    const obstacle = obstacleOf(issue) ?? (history.isVouchedFor ? undefined : unread);
    if (obstacle) throw new Failure(`issue ${issue.number} cannot be queued: ${obstacle} (${issue.html_url})`);

    if (note || history.isHeld) await this.note(seen, "queued", note || "queued again");
    if (issue.state === "closed") await this.edit(issue, { state: "open" });
    await this.relabel(issue, [], [...holdsOn(issue), ...(history.refusal ? [label] : [])]);
    if (history.refusal) await this.relabel({ ...issue, labels: [] }, [label], []);
  }

  private async close(seen: Required<Seen>, note: string): Promise<void> {
    const { issue, ticket } = seen;
    await this.edit(issue, { state: "closed", state_reason: "completed" });
    this.reader.lookAgain();
    try {
      await this.relabel(issue, [], [WORKING, ...holdsOn(issue)]);
      if (note) await this.note(seen, "note", note);
    } catch (error) {
      say(`it is closed, but its labels or its note were not written: ${messageOf(error)}`, ticket);
    }
    await this.read(ticket.id);
  }

  /** A second try, after a failure halfway, does not say it twice. */
  private async note({ issue, history }: Required<Seen>, kind: Kind, markdown: string, help?: string): Promise<void> {
    const body = marked(kind, markdown, help);
    if (history.lastNote !== body) await this.comments.add(issue.number, body);
  }

  private async relabel(issue: Issue, add: string[], remove: string[]): Promise<void> {
    const { octokit, owner, repo } = this.github;
    const where = { owner, repo, issue_number: issue.number };
    const labels = add.filter((name) => labelled(issue, name).length === 0);
    if (labels.length > 0) await octokit.rest.issues.addLabels({ ...where, labels });
    for (const name of labelled(issue, ...remove))
      await octokit.rest.issues.removeLabel({ ...where, name }).catch(ifMissing);
  }

  private async edit({ number }: Issue, to: { state: "open" | "closed"; state_reason?: "completed" }): Promise<void> {
    const { octokit, owner, repo } = this.github;
    await octokit.rest.issues.update({ owner, repo, issue_number: number, ...to });
  }

  private async read(id: string): Promise<Required<Seen>> {
    const seen = await this.reader.read(id);
    if (!seen) throw new Failure(`${this.github.owner}/${this.github.repo} has no issue ${id}`);
    return seen;
  }
}
