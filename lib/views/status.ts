// The status as plain data. The live table, the plain text, the one line and JSON=1 are all made from it.

import { basename } from "node:path";
import type { Gating, Stored } from "../events.ts";
import { isAlive, pidOf } from "../lock.ts";
import { type Entry, isReady, release, type State } from "../queue.ts";
import type { Run } from "../run.ts";
import { liveStacks, type Port } from "../sandboxes/services.ts";
import { lockName, readQueue } from "../tickets.ts";
import { offline } from "../trackers/remembered.ts";
import { branchOf, isErrandId } from "../trackers/ticket.ts";
import { launcherTrouble, waitsOf } from "../waits.ts";

export interface Working {
  id: string;
  title: string;
  /** The step, or what it waits for. */
  step: string;
  usd: number;
  /** When the step began. Times are ISO 8601. */
  since: string | null;
  /** The gate that is running on it. */
  gate: string | null;
}

export interface Status {
  project: string;
  /** Its process id. */
  launcher: number | null;
  trouble: string | null;
  paused: boolean;
  waits: string[];
  working: Working[];
  /** The ids of those in `working` that are approved, with the longest wait first. */
  landing: string[];
  errands: Working[];
  gates: { commit: string; tickets: string[]; gate: string; since: string }[];
  /** The services that are running. A stack with no ticket is the base's. */
  stacks: { tickets: string[]; services: string[]; ports: Port[] }[];
  /** One that `isReady` is a finished task, which waits for make land or make agent-publish. */
  held: { id: string; title: string; reason: string; next: string; isReady?: true }[];
  /** The first few, in the order in which they will be taken. */
  ready: { id: string; title: string }[];
  /** How many ticket files cannot be read. */
  problems: number;
  counts: Record<Exclude<State, "idle">, number>;
  /** What has landed since the latest run began, out of that and all that is still queued or held. */
  progress: { landed: number; total: number };
  today: { usd: number; cap: number };
  plans: { runtime: string; window: string; used?: number; resetAt?: number }[];
}

const READY_SHOWN = 5;

export function gatesUnderWay({ journal }: Run): Stored<Gating>[] {
  return [...journal.read().gating.values()].filter(({ owner }) => isAlive(owner));
}

/** Errands too. A pass that was cut short stays open in the journal, but nothing has its lock. */
export function passesUnderWay({ journal, locks }: Run) {
  const taken = new Set(locks.held().map(([name]) => name));
  return [...journal.read().tickets].flatMap(([id, { open, usd, since = null }]) =>
    open && taken.has(lockName({ id })) ? [{ id, step: open.step, log: open.log, usd, since }] : [],
  );
}

export async function readStatus(run: Run): Promise<Status> {
  const { entries, base, problems } = await readQueue(run);
  const state = run.journal.read();
  const owner = run.locks.owner("launcher");
  const gates = gatesUnderWay(run).map(({ commit, tickets, gate, at }) => ({ commit, tickets, gate, since: at }));
  const those = (wanted: State): Entry[] => entries.filter(({ state }) => state === wanted);
  const [ready, working, blocked, held] = [those("ready"), those("working"), those("blocked"), those("held")];
  const landed = state.landings.filter(({ at }) => at >= (state.lastRun?.at ?? "")).length;

  return {
    project: basename(run.repo.root),
    launcher: owner ? pidOf(owner) : null,
    trouble: launcherTrouble(run)?.reason ?? null,
    paused: state.isPaused,
    waits: waitsOf(run, base),
    working: working.map(({ ticket: { id, title }, reason, progress: { usd, since = null } }) => {
      const gate = gates.find(({ tickets }) => tickets.includes(id))?.gate ?? null;
      return { id, title, step: reason, usd, since, gate };
    }),
    landing: working
      .filter(({ progress }) => progress.next === "land")
      .sort((a, b) => Date.parse(a.progress.since ?? "") - Date.parse(b.progress.since ?? ""))
      .map(({ ticket }) => ticket.id),
    errands: passesUnderWay(run)
      .filter(({ id }) => isErrandId(id))
      .map(({ id, step, usd, since }) => ({ id, title: "", step, usd, since, gate: null })),
    gates,
    stacks: liveStacks(run.repo).map(({ branch, tickets, services, ports }) => {
      const own = entries.find(({ ticket }) => branchOf(ticket) === branch);
      return { tickets: own ? [own.ticket.id] : tickets, services, ports };
    }),
    held: held.map((it) => {
      const { id, title } = it.ticket;
      return { id, title, reason: it.reason, next: release(it), ...(isReady(it) && { isReady: true }) };
    }),
    ready: ready.slice(0, READY_SHOWN).map(({ ticket: { id, title } }) => ({ id, title })),
    problems: problems.length,
    counts: {
      ready: ready.length,
      working: working.length,
      blocked: blocked.length,
      held: held.length,
      done: those("done").length,
    },
    progress: { landed, total: landed + ready.length + working.length + blocked.length + held.length },
    today: { usd: state.ledger.spentOn(new Date()), cap: run.config.AGENT_MAX_DAILY_USD },
    plans: [...state.plans.values()]
      .filter(({ resetAt = Infinity }) => resetAt > Date.now())
      .map(({ runtime, window, used, resetAt }) => ({ runtime, window, used, resetAt })),
  };
}

/** A copy of the run with which `readStatus` makes no network call. */
export function offlineRun(run: Run): Run {
  const tracker = offline(run.tracker, run.repo, run.config);
  // Until a remote base has been fetched once, the local one stands in for it.
  return {
    ...run,
    tracker,
    repo: { ...run.repo, fetchBase: () => run.repo.sh`git rev-parse ${`refs/heads/${run.repo.base}`}` },
  };
}
