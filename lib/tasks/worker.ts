// Gets one task worked, beside a launcher or without one. It takes the ticket's lock and never the launcher's, so it
// starts nothing else and keeps nothing else from starting.

import { existsSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { startInBackground } from "../background.ts";
import { Failure } from "../failure.ts";
import { requeue } from "../hold.ts";
import { Dispatch } from "../launcher/dispatch.ts";
import type { Plan } from "../launcher/launcher.ts";
import { QueueWatch } from "../launcher/queue-watch.ts";
import { logPath } from "../log.ts";
import type { Entry } from "../queue.ts";
import { sweep } from "../recover.ts";
import type { Run } from "../run.ts";
import { say } from "../terminal.ts";
import { lockName, workerLock } from "../tickets.ts";
import { slugOf, type Ticket } from "../trackers/ticket.ts";

const POLL_MS = 200;
const MAX_HOURS = 12;

/** Resolves once the worker is under way. It outlives this process. */
export async function startWorker({ repo }: Run, ticket: Ticket): Promise<void> {
  const log = logPath(repo.state, `${slugOf(ticket)}-worker`);
  await startInBackground("tasks/work.ts", log, { args: [repo.root, ticket.id] }).catch(() => {
    throw new Failure(`${ticket.id} is queued, but its worker did not start; see ${log}`);
  });
}

/** Resolves to where the task has come to rest. One that `isPatient` also sits out a pause, a cap or a wait for the user. */
export async function workTask(run: Run, plan: Plan, { id }: Ticket, isPatient: boolean): Promise<Entry | undefined> {
  using _presence = run.locks.take(workerLock());
  const queue = new QueueWatch(run);
  // The task is named, as to agent-run, so it starts on a red base: it may be the fix.
  const dispatch = new Dispatch(run, { ...plan, only: [id], forever: isPatient }, { report: sayChanges() });
  let released: string | undefined;
  try {
    await sweep(run);
    for (const began = performance.now(); ; await sleep(POLL_MS)) {
      run.signal.throwIfAborted();
      if (!existsSync(join(run.repo.gitDir, "HEAD"))) throw new Failure("the repository has been moved or deleted");
      const isInFlight = dispatch.isBusy || run.locks.owner(lockName({ id }));
      const now = await queue.read();
      await dispatch.crew.stopUnwanted(now);
      if (!dispatch.isBusy && performance.now() - began > MAX_HOURS * 3_600_000)
        throw new Failure(`still waiting after ${MAX_HOURS} hours; make agent-run N=${id} takes it up again`);
      if (isInFlight) continue;
      const entry = now.entries.find(({ ticket }) => ticket.id === id);
      if (!entry) return undefined;
      const { ticket, state, progress } = entry;
      // A follow-up came during the pass that led to the hold.
      const isUnheard = ![progress.fingerprint ?? ticket.fingerprint, released].includes(ticket.fingerprint);
      if (state === "held" && isUnheard) {
        released = ticket.fingerprint;
        await requeue(run, ticket);
      } else if (state !== "ready" && state !== "working") return entry;
      else if ((await dispatch.start([entry], now.base)) === "none" && !isPatient) return entry;
    }
  } catch (error) {
    run.stop(error as Error);
    while (dispatch.isBusy) await sleep(POLL_MS);
    throw error;
  }
}

function sayChanges(): (message: string) => void {
  let last = "";
  return (message) => {
    if (message !== last) say(message);
    last = message;
  };
}
