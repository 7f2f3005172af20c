// Summary: Gate and land one ticket's branch, and close the ticket
// Usage: make land N=<ticket>
// This is your yes to a held change. It needs no review, and still runs the gates.

import { ticketCommand } from "../../lib/by-hand.ts";
import { short } from "../../lib/git/repo.ts";
import { checkSigning } from "../../lib/git/supported.ts";
import { hold, noteConflict, noteRed, noteWaiting } from "../../lib/hold.ts";
import { closeLanded } from "../../lib/landing/close.ts";
import { Lander, type Outcome } from "../../lib/landing/lander.ts";
import { localPorts } from "../../lib/landing/local.ts";
import { excerptOf } from "../../lib/log.ts";
import { checkGates } from "../../lib/preflight.ts";
import { perRun, type Run } from "../../lib/run.ts";
import { readiness, trialLander } from "../../lib/tasks/ready.ts";
import { print, some } from "../../lib/terminal.ts";
import { workOf } from "../../lib/tickets.ts";
import { named, type Ticket } from "../../lib/trackers/ticket.ts";
import { gateBase, gates } from "./gates.ts";

const lander = perRun(async (run) =>
  run.config.AGENT_LAND === "pr"
    ? (await import("../../lib/pulls/land.ts")).pullLander(run, gates, gateBase)
    : new Lander(localPorts(run, gates, gateBase)),
);

/** Joins the next batch. Without `byHand`, only the commit that a review approved can land. */
export async function land(run: Run, ticket: Ticket, byHand: boolean = false): Promise<Outcome> {
  const tip = (!byHand && run.journal.progress(ticket).approved) || (await workOf(run, ticket)).tip;
  const job = { run, ticket, tip, byHand };
  // A task is gated like any ticket, but only a person lands it.
  const isTrial = ticket.task && !byHand;
  const outcome = await (isTrial ? trialLander(run, gates, gateBase) : await lander(run)).land(job);

  switch (outcome.kind) {
    case "landed":
      if (run.dryRun) noteWaiting(run, ticket, "it is reviewed and green, and a real run would land it");
      else await closeLanded(run, ticket, outcome.commit, job.tip);
      break;
    case "red":
      noteRed(run, ticket, outcome.commit, outcome.red);
      break;
    case "conflict":
      noteConflict(run, ticket, outcome.files);
      break;
    case "held":
      await hold(
        run,
        ticket,
        isTrial
          ? readiness(outcome.reasons)
          : `reviewed and green, but a person must approve: ${some(outcome.reasons, 10)}`,
        true,
      );
      break;
    case "waiting":
      noteWaiting(run, ticket, outcome.reason);
  }
  return outcome;
}

ticketCommand(import.meta, async (run, ticket) => {
  await checkGates(run);
  await checkSigning(run.repo, (await workOf(run, ticket)).base);
  const outcome = await land(run, ticket, true);
  if (outcome.kind === "landed")
    return print(
      `ticket ${ticket.id} landed on ${run.repo.base} as ${short(outcome.commit)}${run.config.AGENT_LAND === "pr" ? "" : "; nothing was pushed"}`,
    );
  if (outcome.kind === "red") print(`${excerptOf(outcome.red.log)}\n\nlog: ${outcome.red.log}`);
  const next = { red: "agent-repair", conflict: "agent-resolve", held: "land", waiting: "land" }[outcome.kind];
  print(
    `ticket ${ticket.id} did not land${outcome.kind === "waiting" ? `: ${outcome.reason}` : ""}\nnext: make ${next} ${named(ticket)}`,
  );
  return outcome.kind === "red" || (outcome.kind === "waiting" && run.journal.read().base?.red) ? 1 : 2;
});
