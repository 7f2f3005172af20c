// What `make agent-task` does, for any caller: it queues the work, and leaves a worker in the background.

import { checkAgents } from "../preflight.ts";
import type { Run } from "../run.ts";
import type { Ticket } from "../trackers/ticket.ts";
import { type Asked, addFollowUp, addTask } from "./task.ts";
import { startWorker } from "./worker.ts";

export interface Begun {
  ticket: Ticket;
  /** The worker's log. A ticket that is no task gets no worker, and waits for the launcher. */
  log?: string;
}

export async function startTask(run: Run, asked: Asked): Promise<Begun> {
  const ticket = await addTask(run, asked, checkAgents);
  return { ticket, log: await startWorker(run, ticket) };
}

export async function followUp(run: Run, id: string, text: string): Promise<Begun> {
  const ticket = await addFollowUp(run, id, text);
  return { ticket, log: ticket.task && (await startWorker(run, ticket)) };
}
