// The kit's own comments. It often posts as the user, so only a hidden mark at the start tells them from a person's.

import type { RestEndpointMethodTypes } from "@octokit/rest";
import { fit, type GitHub, ifMissing, isForbidden, visible } from "../../github/client.ts";
import { mentionsAgent } from "../../github/text.ts";
import { isSame } from "./labels.ts";

export type Comment = RestEndpointMethodTypes["issues"]["getComment"]["response"]["data"];
export type Kind = "progress" | "status" | "hold" | "queued" | "note";

/** What follows this is for a person, and not for an agent. */
const HELP = "\n\n<!-- nightcrew:help -->\n";

export function kindOf({ body }: Comment): Kind | undefined {
  return /^<!-- nightcrew:(\w+) -->/.exec(body ?? "")?.[1] as Kind | undefined;
}

export function marked(kind: Kind, markdown: string, help?: string): string {
  return `<!-- nightcrew:${kind} -->\n**Nightcrew**\n\n${fit(markdown)}${help ? HELP + help : ""}`;
}

export function wordsOf({ body }: Comment): string {
  return visible(body?.split(HELP)[0]);
}

export function callsAgent(comment: Comment): boolean {
  return !kindOf(comment) && mentionsAgent(wordsOf(comment));
}

export class Comments {
  private login?: string;
  private readonly kept = new Map<string, { id: number; body?: string }>();

  constructor(private readonly github: GitHub) {}

  /** Whether that is who the token acts as. REST does not tell an app. */
  async isKit(login: string | undefined): Promise<boolean> {
    const { octokit } = this.github;
    this.login ??= await octokit.rest.users.getAuthenticated().then(
      ({ data }) => data.login,
      async (error) => {
        if (!isForbidden(error)) throw error;
        const { viewer } = await octokit.graphql<{ viewer: { login: string } }>("{ viewer { login } }");
        return viewer.login.replace(/(\[bot\])?$/, "[bot]");
      },
    );
    return isSame(login, this.login);
  }

  on(issue_number: number): Promise<Comment[]> {
    const { octokit, owner, repo } = this.github;
    return octokit.paginate(octokit.rest.issues.listComments, { owner, repo, issue_number, per_page: 100 });
  }

  async add(issue_number: number, body: string): Promise<number> {
    const { octokit, owner, repo } = this.github;
    return Number((await octokit.rest.issues.createComment({ owner, repo, issue_number, body })).data.id);
  }

  /** Keeps one comment of that kind on the issue, and edits it in place. */
  async keep(number: number, kind: Kind, markdown: string): Promise<void> {
    const { octokit, owner, repo } = this.github;
    const [key, body] = [`${number} ${kind}`, marked(kind, markdown)];
    const last = this.kept.get(key) ?? (await this.find(number, kind));
    if (last?.body === body) return;
    // After a failure it is looked for again, since the write may have gone through.
    this.kept.delete(key);
    const edited =
      last && (await octokit.rest.issues.updateComment({ owner, repo, comment_id: last.id, body }).catch(ifMissing));
    this.kept.set(key, { id: edited ? last.id : await this.add(number, body), body });
  }

  private async find(number: number, kind: Kind): Promise<{ id: number; body?: string } | undefined> {
    for (const comment of await this.on(number)) {
      if (kindOf(comment) === kind && (await this.isKit(comment.user?.login)))
        return { id: Number(comment.id), body: comment.body };
    }
  }
}
