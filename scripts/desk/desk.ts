// Summary: The background process behind agent-shell and agent-up, which start it
// Usage: desk.ts N=<ticket> LOG=<path>

import { setTimeout as sleep } from "node:timers/promises";
import { sayStarted } from "../../lib/background.ts";
import { command } from "../../lib/command.ts";
import { Bench } from "../../lib/desk/bench.ts";
import { Desk, whyOver } from "../../lib/desk/desk.ts";
import { deskLock, recordOf } from "../../lib/desk/records.ts";
import { listen } from "../../lib/desk/server.ts";
import { Failure } from "../../lib/failure.ts";
import type { Run } from "../../lib/run.ts";
import { forwardPort } from "../../lib/sandboxes/forward.ts";
import { say } from "../../lib/terminal.ts";
import { pick } from "../../lib/tickets.ts";
import type { Ticket } from "../../lib/trackers/ticket.ts";

/** Resolves to why the desk should stop. */
async function keep(run: Run, ticket: Ticket, desk: Desk, wasOver: boolean): Promise<string> {
  const { config, tracker, journal } = run;
  let [askedAt, journalSize] = [performance.now(), journal.size];
  for (; !run.signal.aborted && !desk.isClosed; await sleep(1000)) {
    if (performance.now() - desk.activeAt > config.AGENT_SHELL_TIMEOUT * 1000)
      return `its sandbox was idle for ${config.AGENT_SHELL_TIMEOUT} s (AGENT_SHELL_TIMEOUT)`;
    const hasNews = journal.size !== journalSize && journal.read().lastLanding.has(ticket.id);
    if (!wasOver && (hasNews || performance.now() - askedAt > (tracker.files ? 5 : config.AGENT_IDLE_SLEEP) * 1000)) {
      [askedAt, journalSize] = [performance.now(), journal.size];
      const over = await whyOver(run, ticket);
      if (over) return `ticket ${ticket.id} ${over}`;
    }
    await desk.tend();
  }
  return "its sandbox was stopped";
}

command(import.meta, async (run, { N = "", LOG = "" }) => {
  const ticket = await pick(run, N);
  using lock = run.locks.take(deskLock(ticket));
  if (!lock) return;
  // Work that was refused can be put right even after its ticket has ended.
  const over = await whyOver(run, ticket);
  if (over && !recordOf(run, ticket)?.isUsed)
    throw new Failure(`ticket ${ticket.id} ${over}; more work needs a new ticket`);

  let desk: Desk;
  const sandbox = () => {
    desk.touch();
    return desk.bench.sandbox;
  };
  using app = run.config.AGENT_DEV ? await forwardPort(sandbox, "localhost", run.config.AGENT_DEV_PORT) : undefined;
  using socket = await listen(() => desk);
  const url = app && `http://127.0.0.1:${app.port}`;
  desk = new Desk(run, ticket, await Bench.open(run, ticket, { socket: socket.path, log: LOG, url }));
  sayStarted();

  try {
    const why = await keep(run, ticket, desk, Boolean(over));
    for (const note of [why, ...(await desk.close(why))]) say(note);
  } finally {
    await desk.bench.leave();
  }
});
