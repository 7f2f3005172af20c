// The end of a task's path: it is gated as a merge with the base, and the base stays where it is.

import { baseCommit } from "../git/repo.ts";
import { Lander } from "../landing/lander.ts";
import { type Gates, localPorts, withdrawn } from "../landing/local.ts";
import { type Job, mergeJob } from "../landing/stack.ts";
import type { Run } from "../run.ts";
import { some } from "../terminal.ts";
import { named } from "../trackers/ticket.ts";

const READY = "it is ready to land or publish: reviewed and green";

/** It holds every merge. So neither the user's uncommitted files nor a rebase of theirs is in its way. */
export function trialLander(run: Run, gates: Gates, gateBase: Gates): Lander<Job> {
  return new Lander<Job>({
    ...localPorts(run, gates, gateBase),
    async begin() {
      const base = await (run.repo.fetchBase?.() ?? baseCommit(run.repo));
      return {
        base,
        async merge(job) {
          const reason = await withdrawn(job);
          if (reason) return { kind: "waiting", reason };
          const merged = await mergeJob(job, base, { base, inTheWay: () => [] });
          return merged.kind === "merged" ? { ...merged, holds: [READY, ...merged.holds] } : merged;
        },
      };
    },
  });
}

/** `make land` is a person's yes to all of it, so they are told what any other ticket would be held for. */
export function readiness(reasons: string[]): string {
  const others = reasons.filter((reason) => reason !== READY);
  return others.length > 0 ? `${READY}; look first at ${some(others, 10)}` : READY;
}

export function choicesFor(ticket: { id: string }): string[] {
  return ["agent-diff", "land", "agent-publish"].map((target) => `make ${target} ${named(ticket)}`);
}
