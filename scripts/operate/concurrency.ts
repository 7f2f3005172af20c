// Summary: Show or change how many agents the running launcher uses at once
// Usage: make agent-concurrency [TO=<agents>]
// It lasts until the launcher ends. A lower number stops no pass that is in flight.

import { command } from "../../lib/command.ts";
import { SCHEMA } from "../../lib/config/schema.ts";
import { Failure, messageOf } from "../../lib/failure.ts";
import { concurrencyOf, UNDER_WAY } from "../../lib/launcher/presence.ts";
import { count, print } from "../../lib/terminal.ts";

function agentsIn(typed: string): number {
  try {
    return SCHEMA.AGENT_CONCURRENCY(typed);
  } catch (error) {
    throw new Failure(`TO ${messageOf(error)}${typed === "0" ? "; make agent-pause starts no more agents" : ""}`);
  }
}

command(import.meta, async (run, { TO }) => {
  const agents = TO?.trim() && agentsIn(TO.trim());
  if (!run.locks.owner("launcher"))
    throw new Failure("no launcher is running; for the next one, set AGENT_CONCURRENCY in agent.config");
  if (!run.locks.owner(UNDER_WAY)) throw new Failure("the launcher is still starting; try again in a moment");
  if (agents) run.journal.append({ type: "concurrency", agents });

  print(`The launcher runs up to ${count(concurrencyOf(run), "agent")} at once${agents ? ", until it ends" : ""}.`);
  const total = run.config.AGENT_MACHINE_CONCURRENCY;
  if (total > 0 && total < concurrencyOf(run)) print(`AGENT_MACHINE_CONCURRENCY allows only ${total}.`);
});
