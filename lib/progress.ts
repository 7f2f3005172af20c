// Where a ticket stands on its path, as a pure function of its events.

import { isErrand, isExtra, isWriter, type Step } from "./config/schema.ts";
import type { Red, Report, Started, Stored, TicketEvent } from "./events.ts";
import { afterPass } from "./journal/after-pass.ts";
import { extend, NO_TRAIL, type Trail } from "./trail.ts";

export interface Pull {
  number: number;
  url: string;
  /** The ticket's, for when the ticket is gone by the time that it is merged. */
  title: string;
  /** The commit that is on the remote. */
  head: string;
  pushedAt: number;
  /** `open` waits for CI or a person, `due` for the lander, and `taken` is in a person's hands. */
  state: "open" | "due" | "taken";
  retryAt?: number;
  /** The comments that an agent has been given. */
  heard: string[];
  /** The headings of the progress log's entries that it carries. */
  entries?: string[];
}

export interface Progress {
  next: Step | "land";
  /** Its place on the path, while `next` is an extra step. */
  stage?: Step | "land";
  trail: Trail;
  /** Set when the last pass cannot be followed up without a person. */
  stuck?: string;
  /** What it is stuck on is an agent's question. */
  isAsking?: boolean;
  held?: { reason: string; revision: string; landable: boolean };
  waiting?: string;
  /** When it came to its present step, or was held. */
  since?: string;
  /** A pass that began and has not ended. */
  open?: Started;
  /** The ticket as the last pass saw it. */
  fingerprint?: string;
  /** The commit that a review approved. */
  approved?: string;
  /** The commit that a first review approved, while a second is still to come. */
  halfApproved?: string;
  fork?: string;
  /** Metered spend since it was last queued by a person. */
  usd: number;
  /** What the next repair has to put right. */
  red?: Red;
  issues: string[];
  /** The files of its latest conflict with the base. */
  conflicts: string[];
  /** What the last review asked for, so that the next one can check it. */
  asked: string[];
  rounds: { repair: number; resolve: number; invalid: number };
  /** The errors that it has met since a step last came to an end. */
  errors: string[];
  /** The passes in a row that its provider has failed: how many, when the first and the last ended, and the last answer. */
  outages?: { count: number; first: number; last: number; answer: string };
  pull?: Pull;
  /** The number of its last pull request, if that was closed. */
  closedPull?: number;
  /** A push and a pull request that were begun, and are not known to have been made. */
  publishing?: { from: string; head: string };
  /** The name under which it was last published. */
  remoteBranch?: string;
  /** A task's latest wording that an agent has taken up, and where the branch was then. */
  request?: { fingerprint: string; commit: string; isAnswered?: boolean };
  /** Its latest steps, in words. */
  history: string[];
  summary: string;
  /** For the progress log: its writers' latest words, and when the last of them finished. */
  words?: { what?: string; how?: string; why?: string };
  writtenAt?: string;
  changelog: string[];
  followups: Report["followups"];
}

export const FRESH: Progress = {
  next: "implement",
  trail: NO_TRAIL,
  usd: 0,
  issues: [],
  conflicts: [],
  asked: [],
  rounds: { repair: 0, resolve: 0, invalid: 0 },
  errors: [],
  history: [],
  summary: "",
  changelog: [],
  followups: [],
};

export function advance(before: Progress, event: Stored<TicketEvent>): Progress {
  // Most of a journal is spend.
  if (event.type === "spend") return { ...before, waiting: undefined, usd: before.usd + event.usd };
  const step = inWords(event);
  const now = { ...before, waiting: undefined, history: step ? [...before.history.slice(-29), step] : before.history };
  now.trail = extend(before.trail, event, before);
  if (!["waiting", "held"].includes(event.type)) [now.next, now.stage] = [stageOf(before), undefined];
  if (step || ["started", "outdated", "held", "requeued"].includes(event.type)) now.since = event.at;
  // Steps run by hand leave a hold in place, but not its word that the branch is ready for a yes.
  const isChange = step || event.type === "outdated";
  if (isChange && now.held?.landable && !(event.type === "pass" && event.step === "review" && event.outcome === "done"))
    now.held = {
      ...now.held,
      landable: false,
      reason: "its branch has changed, gone red or met a conflict since it was held",
    };
  switch (event.type) {
    case "started": {
      const begun = { ...now, open: event, stuck: undefined, isAsking: false };
      // What was approved, and for which wording of the ticket, is not changed by a pass that only reads.
      if (isExtra(event.step) && !isWriter(event.step)) {
        const fingerprint = now.approved || now.halfApproved ? now.fingerprint : event.fingerprint;
        return { ...begun, next: event.step, stage: now.next, fingerprint };
      }
      const stage = isExtra(event.step) ? (now.next === "land" ? "review" : now.next) : undefined;
      const halfApproved = event.step === "review" && !event.thenSecond ? now.halfApproved : undefined;
      return { ...begun, next: event.step, stage, fingerprint: event.fingerprint, approved: undefined, halfApproved };
    }
    case "request":
      return { ...now, next: "implement", request: { fingerprint: event.fingerprint, commit: event.commit } };
    case "detour":
      return { ...now, next: event.step, stage: now.next };
    case "checked":
      if (event.outcome === "invalid") return { ...now, rounds: { ...now.rounds, invalid: now.rounds.invalid + 1 } };
      return event.needsRepair ? { ...now, next: "repair", issues: event.issues ?? [] } : now;
    case "guarded":
      return now;
    case "pass":
      if (isErrand(event.step)) return FRESH;
      return { ...afterPass({ ...now, fork: event.fork ?? now.fork }, event), open: undefined };
    case "red":
      return { ...now, next: "repair", red: event.red };
    case "conflict":
      return { ...now, next: "resolve", conflicts: event.files };
    case "outdated":
      return { ...now, next: "review", approved: undefined };
    case "adopted":
      return { ...now, next: "review", approved: undefined, fingerprint: event.fingerprint };
    case "exempted":
      return { ...now, next: now.approved ? "land" : "review", red: undefined };
    case "waiting":
      return { ...now, waiting: event.reason };
    case "error":
      return { ...before, errors: [...before.errors, event.message] };
    case "held":
      return { ...now, held: { reason: event.reason, revision: event.revision, landable: event.landable } };
    case "requeued": {
      const pull = now.pull && { ...now.pull, heard: [...now.pull.heard, ...(event.heard ?? [])] };
      const released = {
        ...now,
        held: undefined,
        stuck: undefined,
        isAsking: false,
        rounds: FRESH.rounds,
        errors: [],
        outages: undefined,
        usd: 0,
        pull,
      };
      // A note on finished work asks for a change. At any other step, the next pass reads it in the ticket.
      const isRequest = event.note && now.next === "land" && !before.isAsking;
      return isRequest ? { ...released, next: "repair", issues: [event.note] } : released;
    }
    case "publishing": {
      const { from, head } = event;
      return { ...now, publishing: { from, head }, approved: now.approved === from ? head : now.approved };
    }
    case "published": {
      const { number, url, title, head, entries } = event;
      const pull: Pull = {
        number,
        url,
        title,
        head,
        entries,
        pushedAt: Date.parse(event.at),
        state: "open",
        heard: now.pull?.heard ?? [],
      };
      // The commits that publishing adds change nothing that was reviewed.
      const approved = event.isUnreviewed ? undefined : now.approved && head;
      return { ...now, pull, errors: [], approved, remoteBranch: event.branch, publishing: undefined };
    }
    case "pull": {
      const { state, retryAt, head = now.pull?.head ?? "" } = event;
      if (state === "closed") return { ...now, pull: undefined, closedPull: now.pull?.number };
      return { ...now, pull: now.pull && { ...now.pull, state, retryAt, head } };
    }
    case "replaced":
    case "landed":
      return FRESH;
    default:
      return before;
  }
}

export function stageOf({ stage, next }: Progress): Step | "land" {
  return stage ?? next;
}

function inWords(event: TicketEvent): string | undefined {
  if (event.type === "pass")
    return `${event.step}: ${event.step === "review" && event.outcome === "done" ? "approved" : event.outcome}`;
  if (event.type === "checked" && event.outcome !== "done") return `${event.step}: sent back`;
  if (event.type === "red") return `${event.red.gate}: red`;
  if (event.type === "conflict") return "a conflict with the base";
}

/** Its approved work is in a pull request, where it waits for something other than the kit. */
export function isInPull({ next, pull, approved }: Progress): boolean {
  return next === "land" && pull?.state === "open" && pull.head === approved;
}

/** An approval is for one commit and one wording of the ticket. */
export function isApproved(progress: Progress, ticket: { fingerprint: string }, tip: string | undefined): boolean {
  return tip === progress.approved && ticket.fingerprint === progress.fingerprint;
}
