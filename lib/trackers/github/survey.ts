// Issues beyond the queue, for an audit or a triage. Nobody has vouched for them, so each says who wrote it.

import type { Config } from "../../config/config.ts";
import type { GitHub } from "../../github/client.ts";
import { PROPOSED } from "../proposal.ts";
import type { Survey, Surveyed } from "../ticket.ts";
import { obstacleOf, ticketOf } from "./issue.ts";
import { listIssues } from "./reader.ts";

export async function survey(github: GitHub, config: Config, which: Survey): Promise<Surveyed[]> {
  const found: Surveyed[] = [];
  for (const issue of await listIssues(github, which === "open" ? {} : { labels: PROPOSED, state: "all" })) {
    if (issue.number === config.AGENT_STATUS_ISSUE) continue;
    const isOutside = !(await github.trusts(issue.user?.login));
    found.push({ ...ticketOf(issue, config.AGENT_LABEL), isOutside, obstacle: obstacleOf(issue) });
  }
  return found;
}
