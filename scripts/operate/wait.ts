// Summary: Wait until the launcher has nothing left to do, or until one ticket is done or needs you
// Usage: make agent-wait [N=<ticket>] [TIMEOUT=<seconds>]
// It exits 1 after TIMEOUT (12 hours), on a red base, or if no launcher is there to do the work; and 2 if N= needs you.

import { setTimeout as sleep } from "node:timers/promises";
import { command } from "../../lib/command.ts";
import { Failure } from "../../lib/failure.ts";
import { IdleQuestion } from "../../lib/launcher/presence.ts";
import { QueueWatch } from "../../lib/launcher/queue-watch.ts";
import { isInPull } from "../../lib/progress.ts";
import { type Entry, isReady, release } from "../../lib/queue.ts";
import type { Run } from "../../lib/run.ts";
import { count, oneLine, print } from "../../lib/terminal.ts";
import { current, lockName, pick, type Queue, WORKER } from "../../lib/tickets.ts";
import { named, type Ticket } from "../../lib/trackers/ticket.ts";
import { launcherTrouble, waitsOf } from "../../lib/waits.ts";

const POLL_MS = 400;
/** For `make agent-run & make agent-wait`. */
const START_MS = 3000;

type Ending = [code: number, message: string];

const isOpen = ({ state, progress }: Entry): boolean =>
  (state === "ready" || state === "working") && !isInPull(progress);

/** A ticket's entry, and those of all that it waits for. */
function withBlockers(entries: Entry[], { id }: Ticket): Entry[] {
  const byId = new Map(entries.map((entry) => [entry.ticket.id, entry]));
  const ids = new Set([id]);
  for (const next of ids) for (const blocker of byId.get(next)?.blockedBy ?? []) ids.add(blocker);
  return [...ids].flatMap((it) => byId.get(it) ?? []);
}

/** Resolves to an exit code and what to say. */
export async function wait(run: Run, ticket: Ticket | undefined, seconds: number): Promise<Ending> {
  const began = performance.now();
  const queues = new QueueWatch(run);
  // The launcher's list of a remote tracker's tickets may be this old.
  const askAfter = run.tracker.files ? 0 : (run.config.AGENT_IDLE_SLEEP + 1) * 1000;
  using question = new IdleQuestion(run);
  let hasSeenLauncher = false;
  for (; ; await sleep(POLL_MS)) {
    run.signal.throwIfAborted();
    const waited = performance.now() - began;
    const isIdle = waited >= askAfter && question.ask();
    const held = run.locks.held().map(([name]) => name);
    const hasLauncher = held.includes("launcher");
    hasSeenLauncher ||= hasLauncher;
    // A step that is run by hand holds its ticket too.
    const isInFlight = held.some((name) => (ticket ? name === lockName(ticket) : name.startsWith("ticket-")));
    const hasWorker = held.some((name) => name.startsWith(WORKER));

    if (!isInFlight && (ticket || isIdle || !hasLauncher)) {
      const whole = await queues.read();
      const entries = ticket ? withBlockers(whole.entries, ticket) : whole.entries;
      const queue = { ...whole, entries };
      const ending = ticket && (await endingOf(run, ticket, queue));
      if (ending) return ending;

      const { isPaused, died } = run.journal.read();
      const open = entries.filter(isOpen);
      const isRetried = open.some(({ progress }) => progress.errors.length > 0);
      const isStalled = isPaused || isBaseRed(run, queue);
      if (isIdle && (isPaused || !hasWorker) && (isStalled || !isRetried)) return atRest(run, ticket, queue);
      if (!hasLauncher && (isPaused || !hasWorker)) {
        const hasDied = hasSeenLauncher && (died || open.some(({ progress }) => progress.open));
        if (!hasDied && (isStalled || open.length === 0)) return atRest(run, ticket, queue);
        if (hasSeenLauncher || waited >= Math.min(START_MS, seconds * 1000)) throw noLauncher(run, open);
      }
    }
    if (waited >= seconds * 1000)
      throw new Failure(`still at work after ${seconds} s; make agent-status shows on what, and TIMEOUT= waits longer`);
  }
}

async function endingOf(run: Run, ticket: Ticket, { entries: [entry] }: Queue): Promise<Ending | undefined> {
  const it = `ticket ${ticket.id}`;
  // A remote tracker does not list a closed ticket.
  const status = entry?.state ?? (await current(run, ticket))?.status;
  if (status === "done") return [0, `${it} is done${entry?.reason ? `: ${entry.reason}` : ""}`];
  if (entry && isReady(entry)) return [0, `${it}: ${oneLine(entry.reason, 1000)}\nnext: ${release(entry)}`];
  if (entry?.state === "held") return [2, `${it} needs you: ${oneLine(entry.reason, 1000)}\nnext: ${release(entry)}`];
  if (!status) return [2, `${it} is gone`];
  if (["idle", "dropped", "held"].includes(status))
    return [2, `${it} is not queued\nnext: make agent-requeue ${named(ticket)}`];
}

function isBaseRed({ journal }: Run, { base }: Queue): boolean {
  const verdict = journal.read().base;
  return Boolean(verdict?.red) && verdict?.commit === base;
}

/** Nothing more will happen until something outside the launcher changes. */
function atRest(run: Run, ticket: Ticket | undefined, queue: Queue): Ending {
  const left = queue.entries.filter(({ state }) => state !== "done" && state !== "idle");
  const lines = [
    ticket ? `ticket ${ticket.id} cannot go on` : "Nothing is in flight, and nothing can start.",
    ...waitsOf(run, queue.base),
    ...left.slice(0, 20).map(({ ticket, state, reason }) => oneLine(`  ${state} ${ticket.id} ${reason}`, 300)),
    ...(left.length > 20 ? [`and ${left.length - 20} more; make agent-queue lists them`] : []),
  ];
  return [isBaseRed(run, queue) ? 1 : ticket ? 2 : 0, lines.join("\n")];
}

function noLauncher(run: Run, open: Entry[]): Failure {
  const why = launcherTrouble(run)?.reason;
  return new Failure(
    `no launcher is running${why ? ` (${why})` : ""}, with ${count(open.length, "ticket")} still to do; make agent-start starts one`,
  );
}

command(import.meta, async (run, { N, TIMEOUT = "43200" }) => {
  if (!/^[1-9]\d*$/.test(TIMEOUT)) throw new Failure(`TIMEOUT must be a whole number of seconds, not "${TIMEOUT}"`);
  const [code, message] = await wait(run, N ? await pick(run, N) : undefined, Number(TIMEOUT));
  print(message);
  return code;
});
