// Finding issues by their identifiers, many to a request.

import { type LinearName, linearName } from "../names.ts";
import type { Standing, Ticket } from "../ticket.ts";
import { Linear, NotFound, type Page } from "./client.ts";
import { closedAs, toTicket, withComments } from "./issue.ts";
import { type Brief, type Comment, type Issue, QUERIES } from "./queries.ts";

const BATCH = 100;

/** Archived issues count, since Linear archives finished ones by itself. An id that names nothing is left out. */
export async function byIds<T>(linear: Linear, query: string, ids: string[]): Promise<T[]> {
  const names = [...new Set(ids)].flatMap((id) => linearName(id) ?? []);
  const found: T[] = [];
  for (const key of new Set(names.map(({ team }) => team))) {
    const numbers = names.filter(({ team }) => team === key).map(({ number }) => number);
    while (numbers.length > 0) {
      const filter = { team: { key: { eq: key } }, number: { in: numbers.splice(0, BATCH) } };
      found.push(...(await linear.all<T>(query, { filter, archived: true })));
    }
  }
  return found;
}

/** How the issues stand that another tracker's tickets name, by id or by address. */
export async function standings(linear: Linear, names: string[]): Promise<Standing[]> {
  const issues = await byIds<Brief>(linear, QUERIES.briefs, names);
  return names.map((typed) => {
    const name = linearName(typed);
    const issue = issues.find(({ identifier }) => identifier === name?.id);
    if (!issue) return { status: "unknown", reason: "Linear has no such issue, or LINEAR_API_KEY cannot see it" };
    if (name?.workspace && name.workspace !== linearName(issue.url)?.workspace)
      return { status: "unknown", reason: "LINEAR_API_KEY is for another workspace" };
    return { status: closedAs(issue) ?? "idle" };
  });
}

/** An issue of any team, with its members' comments. */
export async function readNamed({ id, team, workspace }: LinearName): Promise<Ticket | undefined> {
  const linear = new Linear();
  const found = await linear
    .call<{ issue: Issue & { comments: Page<Comment> } }>(QUERIES.issue, { id })
    .catch((error) => (error instanceof NotFound ? undefined : Promise.reject(error)));
  if (!found || workspace !== linearName(found.issue.url)?.workspace) return undefined;
  const comments = await linear.all(QUERIES.comments, { id: found.issue.id }, found.issue.comments);
  return withComments(toTicket(found.issue, { team, label: "" }), comments);
}
