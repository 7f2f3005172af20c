// The lander's I/O for a base in the user's own repository.

import { setTimeout as sleep } from "node:timers/promises";
import type { Red } from "../events.ts";
import { messageOf, Waiting } from "../failure.ts";
import { changes } from "../git/changes.ts";
import { moveBase, operationOn, usersFiles } from "../git/checkout.ts";
import { undoHalfMove } from "../git/halfway.ts";
import { landedOn } from "../git/landed.ts";
import { baseCommit, tipOf } from "../git/repo.ts";
import type { Run } from "../run.ts";
import { say } from "../terminal.ts";
import { reread } from "../tickets.ts";
import { branchOf } from "../trackers/ticket.ts";
import type { Ports } from "./lander.ts";
import { type Job, mergeJob } from "./stack.ts";

export type Gates = (run: Run, commit: string, fresh?: boolean) => Promise<Red | undefined>;

const PATIENCE_SECONDS = 15;

export function localPorts(run: Run, gates: Gates, gateBase: Gates): Ports<Job> {
  const { repo, config, gateSlots } = run;
  let lastBlamed: string | undefined;

  return {
    // In a dry run nothing lands, so a branch must not be blamed for what another would have brought.
    batchSize: run.dryRun ? 1 : config.AGENT_BATCH,
    gatesAhead: !run.dryRun && config.AGENT_LAND === "local",
    freeSlots: () => gateSlots.concurrency - gateSlots.activeCount - gateSlots.pendingCount,
    gates: (commit, fresh, signal) =>
      gates(signal ? { ...run, signal: AbortSignal.any([run.signal, signal]) } : run, commit, fresh),

    async begin() {
      await waitForUser(run);
      await undoHalfMove(repo);
      const [base, inTheWay] = await Promise.all([baseCommit(repo), usersFiles(repo)]);
      const landedIn = await landedOn(repo, base);
      return {
        base,
        async merge(job, onto) {
          const commit = landedIn(job.ticket);
          if (commit) return { kind: "landed", commit };
          const reason = await withdrawn(job);
          return reason ? { kind: "waiting", reason } : mergeJob(job, onto, { base, inTheWay });
        },
      };
    },

    async isExcused({ ticket }, base) {
      // Two tickets red in a row may share a cause outside the tree, which a cached green would hide.
      const isSuspect = lastBlamed !== undefined && lastBlamed !== ticket.id;
      lastBlamed = ticket.id;
      return !run.mendsBase && Boolean(await gateBase(run, base, isSuspect));
    },

    // Gates take minutes, and in that time the user may have changed anything.
    async move(base, tip, jobs) {
      if (jobs.length === 0) return (await baseCommit(repo)) === base ? "moved" : "stale";
      const [reasons, inTheWay, changed] = await Promise.all([
        Promise.all(jobs.map(withdrawn)),
        usersFiles(repo),
        changes(repo, base, tip),
      ]);
      run.signal.throwIfAborted();
      if (reasons.some(Boolean) || inTheWay(changed).length > 0) return "stale";
      lastBlamed = undefined;
      const moved = run.dryRun ? "moved" : await moveBase(repo, base, tip);
      if (moved === "moved" && !run.dryRun && run.journal.read().base?.red)
        run.journal.append({ type: "base", commit: tip });
      return moved;
    },
  };
}

async function waitForUser({ repo, signal }: Run): Promise<void> {
  for (let waited = 0; ; waited += 0.25) {
    signal.throwIfAborted();
    const operation = operationOn(repo, repo.base);
    if (!operation) return;
    if (waited === 0) say(`landing waits for your ${operation} on ${repo.base}`);
    if (waited >= PATIENCE_SECONDS)
      throw new Waiting(`you have a ${operation} under way on ${repo.base}; it lands once that ends`);
    await sleep(250);
  }
}

/** Why what was handed in is no longer what the user wants landed. */
export async function withdrawn({ run, ticket, tip, byHand }: Job): Promise<string | undefined> {
  const [current, now] = await Promise.all([
    byHand ? ticket : reread(run, ticket).catch(messageOf),
    tipOf(run.repo, branchOf(ticket)),
  ]);
  if (typeof current === "string") return current;
  if (run.journal.progress(ticket).pull?.state === "taken" && !byHand)
    return "a person has taken over its pull request";
  if (now !== tip) return "its branch changed while it waited to land";
  if (!current || (current.status !== "queued" && !byHand)) return "it is no longer queued";
  if (current.fingerprint !== ticket.fingerprint) return "its ticket was edited after the review";
}
