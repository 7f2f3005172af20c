// What a ticket's passes came to, one by one. A pipeline reads this to choose the next step, and to count its rounds.

import { isWriter, type Step } from "./config/schema.ts";
import type { Checked, Outcome, Pass, Started, Texts, TicketEvent } from "./events.ts";

export interface Result extends Pick<Pass, "outcome" | "commit" | "summary" | "issues" | "output"> {
  /** The ticket as the pass saw it. */
  fingerprint?: string;
  /** Its place among the ticket's passes, from 1. */
  number: number;
  isChecked?: boolean;
}

export interface Trail {
  passes: number;
  latest: Partial<Record<Step, Result>>;
  /** Since a person last queued it. `land` is a red on work that a review had approved. */
  rounds: { step: Step | "land"; outcome: Outcome }[];
  notes: Partial<Record<Step, string>>;
  locked: string[];
  /** Where the branch was before the writers whose work has not been compared with the locked files. */
  unguarded?: { commit: string; fork?: string };
  /** Where the latest writer left the branch. What came after that is a person's. */
  left?: string;
  /** What the last such comparison put back. */
  restored: string[];
  texts?: Texts;
}

export const NO_TRAIL: Trail = { passes: 0, latest: {}, rounds: [], notes: {}, locked: [], restored: [] };

export function extend(
  trail: Trail,
  event: TicketEvent,
  { open, fork, approved }: { open?: Started; fork?: string; approved?: string },
): Trail {
  switch (event.type) {
    case "started":
      if (!isWriter(event.step)) return trail;
      // Only their author may change the tests.
      if (event.step === "tests" || trail.locked.length === 0) return { ...trail, texts: undefined };
      return {
        ...trail,
        texts: undefined,
        left: undefined,
        unguarded: trail.unguarded ?? { commit: event.commit, fork },
      };
    case "pass": {
      const { step, outcome, commit, summary, issues, output } = event;
      const left = isWriter(step) ? commit : trail.left;
      if (outcome === "interrupted") return { ...trail, left };
      const number = trail.passes + 1;
      const result = { outcome, commit, summary, issues, output, number, fingerprint: open?.fingerprint };
      const latest = { ...trail.latest, [step]: result };
      return { ...trail, left, passes: number, latest, rounds: [...trail.rounds, { step, outcome }] };
    }
    case "checked":
      return afterCheck(trail, event);
    case "guarded":
      return { ...trail, unguarded: undefined, restored: event.restored, locked: event.locked ?? trail.locked };
    case "red":
      return approved ? { ...trail, rounds: [...trail.rounds, { step: "land", outcome: "changes" }] } : trail;
    case "requeued":
      return { ...trail, rounds: [] };
    default:
      return trail;
  }
}

function afterCheck(trail: Trail, { step, outcome, issues = [], notes, locked, texts }: Checked): Trail {
  const result = trail.latest[step];
  const round = trail.rounds.findLastIndex((it) => it.step === step);
  return {
    ...trail,
    latest: { ...trail.latest, [step]: result && { ...result, outcome, issues, isChecked: true } },
    rounds: round < 0 ? trail.rounds : trail.rounds.with(round, { step, outcome }),
    notes: notes === undefined ? trail.notes : { ...trail.notes, [step]: notes },
    locked: locked ?? trail.locked,
    texts: texts ?? trail.texts,
  };
}
