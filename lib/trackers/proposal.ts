// What an agent proposes, as the text of a ticket. In a quote its words set no field, and so cannot queue or block it.

import { isErrandId } from "./ticket.ts";

/** The label of what an audit files. */
export const PROPOSED = "agent-proposed";

/** The labels that a proposal has for where it came from: a ticket, or an errand. */
export function labelsFor(originId: string): string[] {
  return isErrandId(originId) ? [PROPOSED] : [];
}

/** `name` is how the tracker refers to the ticket that it came from. */
export function introOf(originId: string, name: string = originId): string {
  return `An agent proposed this ${isErrandId(originId) ? "in an audit" : `while it worked on ${name}`}:`;
}

/** `clean` fits an agent's words for the tracker. The criteria's title is the kit's own, so that the lint finds it. */
export function proposalText(intro: string, body: string, criteria: string[], clean: (text: string) => string): string {
  const quote = (text: string): string => clean(text).replace(/^/gm, "> ");
  const checklist = criteria.map((item) => `- [ ] ${item}`).join("\n");
  return [intro, quote(body), ...(checklist ? ["**Acceptance criteria**", quote(checklist)] : [])].join("\n\n");
}
