// Makes a step a command that a person can run on one ticket, with no launcher.

import { needsPerson, outOfRepairs } from "./caps.ts";
import { type Args, command } from "./command.ts";
import type { Pass } from "./events.ts";
import { Failure } from "./failure.ts";
import { baseCommit, short } from "./git/repo.ts";
import { hold } from "./hold.ts";
import { checkAgents } from "./preflight.ts";
import { finishLandings, resume } from "./recover.ts";
import type { Run } from "./run.ts";
import { print } from "./terminal.ts";
import { landings, lockName, pick, pipelineOf } from "./tickets.ts";
import { named, type Ticket } from "./trackers/ticket.ts";

/** Runs `main` on the ticket that N= names, while no other process can work on it. */
export function ticketCommand(
  meta: ImportMeta,
  main: (run: Run, ticket: Ticket, args: Args) => Promise<unknown>,
): void {
  command(meta, async (run, args) => {
    const ticket = await pick(run, args.N ?? "");
    const landed = (await landings(run, await baseCommit(run.repo)))(ticket);
    if (landed) {
      await finishLandings(run);
      return print(`ticket ${ticket.id} has already landed, as ${short(landed)}; more work needs a new ticket`);
    }
    using lock = run.locks.take(lockName(ticket));
    if (!lock)
      throw new Failure(
        `ticket ${ticket.id} is being worked right now; wait for it, leave its shell, or run make agent-stop`,
      );
    await resume(run, ticket);
    return await main(run, ticket, args);
  });
}

/** The same for an agent's step. It says what to type next. */
export function stepCommand(meta: ImportMeta, step: (run: Run, ticket: Ticket) => Promise<Pass>): void {
  ticketCommand(meta, async (run, ticket) => {
    await checkAgents(run);
    const { outcome } = await step(run, ticket);
    const progress = run.journal.progress(ticket);
    const isStandard = pipelineOf(run, ticket) === "standard";
    const reason = needsPerson(progress, run.config) ?? (isStandard ? outOfRepairs(progress, run.config) : undefined);
    if (reason) await hold(run, ticket, reason);
    const usual = progress.next === "land" ? "land" : `agent-${progress.next}`;
    const next = reason ? "agent-requeue" : isStandard ? usual : "agent-run";
    print(`next: make ${next} ${named(ticket)}`);
    return reason ? 2 : Number(outcome === "interrupted");
  });
}
