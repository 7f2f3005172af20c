// The labels that the kit reads and sets.

import { PROPOSED } from "../proposal.ts";

export const WORKING = "in-progress";
export const PAUSED = "agent-paused";
export const PRODUCED = "agent-produced";
export const TRIAGE = "needs-triage";
export const HOLDS = { held: "ready-for-human", asked: "needs-decision" };
/** Only a person sets or removes these. */
export const HANDS_OFF: string[] = ["human-only", "human-takeover", "blocked"];

export function allLabels(queueLabel: string): [name: string, color: string, description: string][] {
  return [
    [queueLabel, "0e8a16", "Queued for an agent"],
    [WORKING, "fbca04", "An agent is working on it"],
    [HOLDS.held, "d93f0b", "Held for a person. Remove this label to queue it again"],
    [HOLDS.asked, "d93f0b", "An agent has a question. Answer it in a reply that starts with @agent"],
    [TRIAGE, "ededed", "Nobody has decided on it yet"],
    [PRODUCED, "c5def5", "Written by an agent"],
    [PROPOSED, "c5def5", "Proposed by an audit. Queue it or close it"],
    ["human-only", "5319e7", "No agent takes it"],
    ["human-takeover", "5319e7", "A person has taken over, and agents stop"],
    ["blocked", "b60205", "No agent takes it while this label is on"],
    ["human-only-merge", "5319e7", "Only a person merges this pull request"],
    ["agent-please-fix", "0e8a16", "Asks an agent to act on this pull request's comments"],
    [PAUSED, "b60205", "On the status issue, it pauses the queue"],
    ["docs-exempt", "0075ca", "Its change needs no update to docs/codebase/"],
    ["priority:high", "e99695", "Taken first"],
    ["priority:low", "c2e0c6", "Taken last"],
  ];
}

export function isSame(a: string | undefined, b: string | undefined): boolean {
  return a !== undefined && a.toLowerCase() === b?.toLowerCase();
}
