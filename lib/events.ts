// What the journal records. docs/architecture.md describes the format.

import type { Step } from "./config/schema.ts";

/** What an agent says of its pass. */
export interface Report {
  status: "done" | "changes" | "blocked";
  summary: string;
  issues: string[];
  changelog: string[];
  followups: { title: string; body: string }[];
  /** What a step asks for beyond these. It is the agent's own JSON, for that step to check. */
  output?: unknown;
}

export interface Red {
  /** The gate's name, or "setup". */
  gate: string;
  command: string;
  reason: string;
  /** Holds the output. The lines that matter are beside it, in `<log>.excerpt`. */
  log: string;
}

/** `input` leaves out what was read from the cache or written to it. `cacheWriteHour` is the part of `cacheWrite` kept for an hour. */
export interface Tokens {
  input: number;
  cacheRead: number;
  cacheWrite: number;
  cacheWriteHour?: number;
  output: number;
}

/** One model call or, on a subscription, all of a pass's calls to one model. */
export interface Spend {
  type: "spend";
  ticket: string;
  step: Step;
  /** The name of the pass's sandbox. */
  pass: string;
  runtime: string;
  model: string;
  tokens: Tokens;
  estimated?: boolean;
  /** The credential's variable. */
  account: string;
  usd: number;
  /** Where the price came from. */
  basis: "listed" | "yours" | "assumed" | "subscription";
}

/** An account is not to be used for a while. `strikes` counts such waits with no finished pass in between. */
export interface Limit {
  type: "limit";
  account: string;
  /** A short digest of the credential, so that a new one does not wait for the old one's limit. */
  credential?: string;
  until: string;
  reason: string;
  strikes: number;
}

/** One of a subscription's limits, as its CLI reports it. `used` runs from 0 to 1. */
export interface PlanWindow {
  window: string;
  used?: number;
  resetAt?: number;
}

export interface Started {
  type: "started";
  ticket: string;
  step: Step;
  fingerprint: string;
  runtime: string;
  model: string;
  backend: string;
  sandbox: string;
  /** The branch's commit and the base's when the pass began. */
  commit: string;
  base: string;
  log: string;
  /** This is a first review, and a second must approve too. */
  thenSecond?: boolean;
  /** A digest of prompts/ as this pass read it. */
  prompts?: string;
}

/**
 * `done`, `changes` and `blocked` are as in a report. `invalid` is a review with no verdict, or a resolve that did not merge. `failed` is a writer
 * whose work cannot go on, for the reason in `summary`. `interrupted` is no fault of the ticket, and costs it nothing.
 */
export type Outcome = Report["status"] | "invalid" | "failed" | "interrupted";

export interface Pass extends Omit<Report, "status"> {
  type: "pass";
  ticket: string;
  step: Step;
  outcome: Outcome;
  /** The branch's commit afterwards, and the newest commit of the base that it contains. */
  commit: string;
  fork?: string;
  /** The agent died with nothing to show. Several in a row point to a cause outside the tickets. */
  crashed?: boolean;
  /** What the provider answered, if it was a failure on its side that interrupted the pass. */
  outage?: string;
}

/** What a pipeline made of a step's latest pass. It stands in place of the agent's own word. */
export interface Checked {
  type: "checked";
  ticket: string;
  step: Step;
  outcome: "done" | "changes" | "invalid";
  issues?: string[];
  /** The issues are the branch's, and go to a repair. Otherwise they are for this step's next try. */
  needsRepair?: boolean;
  /** Markdown, for the prompts of later steps. */
  notes?: string;
  /** Files that later writers must leave as they are. */
  locked?: string[];
  texts?: Texts;
}

/** Words for the landing commit and the pull request, in place of the ticket's title and its writer's summary. */
export interface Texts {
  subject: string;
  body: string;
  pullTitle: string;
  pullBody: string;
}

/** A run of the gates has reached a gate. Its `log` names the run, up to the `gated` event that ends it. */
export interface Gating {
  type: "gating";
  log: string;
  /** The process, as a lock names it. One that is killed writes no `gated`. */
  owner: string;
  commit: string;
  /** Those that are merged in the commit. The base has none. */
  tickets: string[];
  /** The gate's name, or "setup". */
  gate: string;
}

/** A landed ticket's entry, if the progress log lacks it, and the headings of earlier such entries that it now has. */
export interface Unlogged {
  unlogged?: string;
  logged?: string[];
}

export type TicketEvent =
  | Started
  | Pass
  | Spend
  | Checked
  /** An agent takes up this wording of a task, with the branch at this commit. */
  | { type: "request"; ticket: string; fingerprint: string; commit: string }
  /** It needs an agent for this step before it lands. */
  | { type: "detour"; ticket: string; step: Step }
  /** The locked files have been compared with what writers left, and these were put back. `locked` follows renames. */
  | { type: "guarded"; ticket: string; restored: string[]; locked?: string[] }
  | { type: "red"; ticket: string; commit: string; red: Red }
  | { type: "conflict"; ticket: string; files: string[] }
  | { type: "outdated"; ticket: string }
  | { type: "exempted"; ticket: string }
  | { type: "waiting"; ticket: string; reason: string }
  | { type: "error"; ticket: string; message: string }
  | { type: "held"; ticket: string; reason: string; revision: string; landable: boolean }
  | { type: "requeued"; ticket: string; note: string; heard?: string[] }
  /** `head` is about to be pushed. It is the branch's commit `from`, plus commits that change nothing that was reviewed. */
  | { type: "publishing"; ticket: string; from: string; head: string }
  | {
      type: "published";
      ticket: string;
      title: string;
      number: number;
      url: string;
      head: string;
      opened: boolean;
      entries?: string[];
      /** Its name on the remote. */
      branch?: string;
      /** No review approved what was pushed. */
      isUnreviewed?: boolean;
    }
  /** Its pull request was opened from another clone. */
  | { type: "adopted"; ticket: string; fingerprint: string }
  | { type: "pull"; ticket: string; state: "open" | "due" | "taken" | "closed"; head?: string; retryAt?: number }
  | { type: "replaced"; ticket: string; branch: string }
  | (Unlogged & {
      type: "landed";
      ticket: string;
      title: string;
      fingerprint: string;
      commit: string;
      tip?: string;
      /** The address of its pull request. A person's merge has no trailer, so only this says that it landed. */
      pull?: string;
      changelog: string[];
      followups: string[];
    });

export type Event =
  | TicketEvent
  | Limit
  | ({ type: "plan"; runtime: string } & PlanWindow)
  | { type: "run"; settings?: string }
  | { type: "died"; reason: string }
  /** The launcher has ended or, if it is the loop, has run out of work. */
  | { type: "ended"; isIdle?: boolean }
  | { type: "pause"; paused: boolean }
  | { type: "concurrency"; agents: number }
  | Gating
  | { type: "gated"; log: string }
  | { type: "gates"; key: string; commit: string; red?: Red }
  | { type: "base"; commit: string; red?: Red };

/** An event as stored: with the format's version and the time. */
export type Stored<E = Event> = E & { v: number; at: string };
