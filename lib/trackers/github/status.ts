// The status issue: one comment on it shows the launcher's state, and a label on it pauses the queue.

import type { Config } from "../../config/config.ts";
import { Failure } from "../../failure.ts";
import { type GitHub, ifMissing } from "../../github/client.ts";
import type { Comments } from "./comments.ts";
import { labelled } from "./issue.ts";
import { PAUSED } from "./labels.ts";

const ALIVE_MS = 30 * 60_000;

export function statusIssue(github: GitHub, comments: Comments, config: Config): (state: string) => Promise<boolean> {
  const { octokit, owner, repo } = github;
  const [issue_number, lookMs] = [config.AGENT_STATUS_ISSUE, config.AGENT_IDLE_SLEEP * 1000];
  let look: { isPaused: Promise<boolean>; dueAt: number } | undefined;
  let shown = { text: "", dueAt: 0 };

  async function readLabel(): Promise<boolean> {
    const found = await octokit.rest.issues.get({ owner, repo, issue_number }).catch(ifMissing);
    if (!found) throw new Failure(`AGENT_STATUS_ISSUE is ${issue_number}, but ${owner}/${repo} has no such issue`);
    return labelled(found.data, PAUSED).length > 0;
  }

  return async (state) => {
    if (!look || performance.now() >= look.dueAt) look = { isPaused: readLabel(), dueAt: performance.now() + lookMs };
    const isPaused = await look.isPaused;
    const pause = isPaused
      ? `**Paused.** Remove \`${PAUSED}\` from this issue to go on.`
      : `To pause the queue, label this issue \`${PAUSED}\`.`;
    const text = `${state}\n\n${pause}`;
    if (text === shown.text && performance.now() < shown.dueAt) return isPaused;

    shown = { text, dueAt: performance.now() + lookMs };
    const time = new Date().toISOString().slice(0, 16).replace("T", " ");
    try {
      await comments.keep(issue_number, "status", `${text}\n\nLast alive at ${time} UTC.`);
      shown.dueAt = performance.now() + ALIVE_MS;
    } catch (error) {
      if (!isPaused) throw error;
    }
    return isPaused;
  };
}
