// A rough story's path: the standard one, with more steps before implement, before review and before landing.
//
//   refine -> design -> plan -> tests -> implement -> gates -> accept -> review -> summarize -> land
//                                                      ^  |      |         |
//                                                      |  v      v         v
//                                                     repair <-- red, unmet, or must be fixed
//
// The next step follows from the journal alone, so a story that is stopped carries on where it was.

import { needsPerson, stillWrong, ticketCap } from "../../lib/caps.ts";
import type { Extra, Step } from "../../lib/config/schema.ts";
import { tipOf } from "../../lib/git/repo.ts";
import { hold } from "../../lib/hold.ts";
import type { AgentSlot } from "../../lib/launcher/crew.ts";
import { isApproved, type Progress, stageOf } from "../../lib/progress.ts";
import { beginReport } from "../../lib/record/story-report.ts";
import type { Run } from "../../lib/run.ts";
import { whileQueued } from "../../lib/tickets.ts";
import { branchOf, type Ticket } from "../../lib/trackers/ticket.ts";
import { checkPasses } from "../story/check.ts";
import { isGreen } from "../story/green.ts";
import { STORY_STEPS } from "../story/steps.ts";
import { takeStep, withAgent } from "./standard.ts";

const MAX_ROUNDS = { tests: 3, implement: 10, accept: 5, review: 5 };

export async function story(run: Run, claimed: Ticket, slot: AgentSlot): Promise<void> {
  for await (const ticket of whileQueued(run, claimed)) {
    beginReport(run, ticket);
    await checkPasses(run, ticket);
    const progress = run.journal.progress(ticket);
    const step = extraStep(progress, ticket, await tipOf(run.repo, branchOf(ticket)));
    // Landing is free, but a pass that comes just before it is not.
    const reason =
      needsPerson(progress, run.config) ?? outOfRounds(progress) ?? (step && ticketCap(progress, run.config));
    if (reason) return hold(run, ticket, reason);

    // Nobody is paid to judge work that the kit's own gate run finds red.
    if (step === "accept" && !(await isGreen(run, ticket))) continue;
    if (step && step !== progress.next) run.journal.append({ type: "detour", ticket: ticket.id, step });
    const goesOn = step ? await withAgent(run, ticket, slot, STORY_STEPS[step]) : await takeStep(run, ticket, slot);
    if (!goesOn) return;
  }
}

/** What has to be done before the standard path's next step. A step is done again once what it built on has changed. */
export function extraStep(progress: Progress, ticket: Ticket, tip: string | undefined): Extra | undefined {
  const { latest } = progress.trail;
  const isDone = (step: Step, after?: Step): boolean =>
    latest[step]?.outcome === "done" && latest[step].number > ((after && latest[after]?.number) ?? 0);

  if (stageOf(progress) === "land") {
    if (!isApproved(progress, ticket, tip)) return undefined;
    // A review that was run by hand has come before the verdict.
    const writers: Step[] = ["tests", "implement", "repair", "resolve"];
    if (latest.refine && !writers.every((step) => isDone("accept", step))) return "accept";
    return isDone("summarize", "review") ? undefined : "summarize";
  }
  if (!isDone("refine") || latest.refine?.fingerprint !== ticket.fingerprint) return "refine";
  if (!isDone("design", "refine")) return "design";
  if (!isDone("plan", "design")) return "plan";
  if (!isDone("tests", "plan") || !tip) return "tests";
  if (stageOf(progress) === "review" && !(isDone("accept", "tests") && latest.accept?.commit === tip)) return "accept";
}

/** A person who queues the story again starts every count afresh. */
export function outOfRounds(progress: Progress): string | undefined {
  const { rounds, latest } = progress.trail;
  const sentBack = (...steps: string[]): number =>
    rounds.filter(({ step, outcome }) => steps.includes(step) && outcome === "changes").length;
  if (sentBack("tests") >= MAX_ROUNDS.tests)
    return `its tests were sent back ${MAX_ROUNDS.tests} times: ${latest.tests?.issues.join("; ")}`;
  if (stageOf(progress) !== "repair") return undefined;

  const sinceJudged = rounds.slice(rounds.findLastIndex(({ step }) => step === "accept" || step === "review") + 1);
  const written = sinceJudged.filter(({ step }) => step === "implement" || step === "repair").length;
  const left = stillWrong(progress);
  if (written >= MAX_ROUNDS.implement) return `out of implement rounds after ${written}; ${left}`;
  if (sentBack("accept") >= MAX_ROUNDS.accept) return `out of acceptance rounds after ${MAX_ROUNDS.accept}; ${left}`;
  if (sentBack("review", "land") >= MAX_ROUNDS.review)
    return `out of review rounds after ${MAX_ROUNDS.review}; ${left}`;
}
