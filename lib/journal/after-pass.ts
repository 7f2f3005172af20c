// What a pass's outcome means for its ticket's next step. lib/progress.ts folds in every other event.

import { isExtra } from "../config/schema.ts";
import type { Pass, Stored } from "../events.ts";
import type { Progress } from "../progress.ts";

export function afterPass(before: Progress, pass: Stored<Pass>): Progress {
  const { step, outcome, issues } = pass;
  if (pass.outage) {
    const last = Date.parse(pass.at);
    const { count = 0, first = last } = before.outages ?? {};
    return { ...before, outages: { count: count + 1, first, last, answer: pass.outage } };
  }
  if (outcome === "interrupted") return before;
  const known = new Set(before.followups.map(({ title }) => title));
  const now = {
    ...before,
    errors: [],
    outages: undefined,
    followups: [...before.followups, ...pass.followups.filter(({ title }) => !known.has(title))],
  };
  const counted = (what: keyof Progress["rounds"]): Progress["rounds"] => ({
    ...now.rounds,
    [what]: now.rounds[what] + 1,
  });

  if (outcome === "failed") return { ...now, stuck: pass.summary };
  if (outcome === "blocked")
    return {
      ...now,
      isAsking: true,
      stuck: `the agent asks: ${[pass.summary, ...issues].join(" ").trim() || "(it gave no question)"}`,
    };
  if (isExtra(step)) return outcome === "invalid" ? { ...now, rounds: counted("invalid") } : now;
  if (outcome === "invalid") return { ...now, next: step, rounds: counted(step === "resolve" ? step : "invalid") };
  if (step === "review") {
    if (outcome === "changes") return { ...now, next: "repair", issues, asked: issues };
    if (now.open?.thenSecond) return { ...now, next: "review", halfApproved: pass.commit };
    return { ...now, next: "land", approved: pass.commit, halfApproved: undefined, issues: [], asked: [] };
  }
  const request = step === "implement" && !now.request?.isAnswered ? now.request : undefined;
  // The branch of a follow-up, or of a task that continues a person's work, is ahead of the base to begin with.
  if (request?.commit === pass.commit)
    return { ...now, stuck: `the agent changed nothing${pass.summary && `; it says: ${pass.summary}`}` };
  return {
    ...now,
    request: request ? { ...request, isAnswered: true } : now.request,
    next: outcome === "changes" ? "repair" : "review",
    issues,
    red: undefined,
    rounds: step === "repair" || step === "resolve" ? counted(step) : now.rounds,
    summary: request ? `${now.summary}\n\n${pass.summary}`.trim() : now.summary || pass.summary,
    words: { ...now.words, ...wordsIn(pass.output) },
    writtenAt: pass.at,
    changelog: [...new Set([...now.changelog, ...pass.changelog])],
  };
}

function wordsIn(output: unknown): Progress["words"] {
  const given = ["what", "how", "why"].map((key) => [key, Object(output)[key]]);
  return Object.fromEntries(given.filter(([, text]) => typeof text === "string" && /[\p{L}\p{N}]/u.test(text)));
}
