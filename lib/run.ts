// What every step is handed: the repository, its settings, its tickets and its journal.

import { join } from "node:path";
import { announcer } from "./announce.ts";
import { isUnread, settingsFolder } from "./clone/unread.ts";
import { type Config, loadConfig } from "./config/config.ts";
import { passedEnv } from "./config/secrets.ts";
import { findRoot, openRepo, type Repo } from "./git/repo.ts";
import { Journal } from "./journal/journal.ts";
import { Locks } from "./lock.ts";
import { dailyLog } from "./record/daily.ts";
import { reportKeeper } from "./record/reports.ts";
import type { Sandboxes } from "./sandboxes/choose.ts";
import type { Env } from "./shell.ts";
import { type GateSlots, gateSlots } from "./slots.ts";
import { chooseTracker } from "./trackers/choose.ts";
import { ownTracker, readOwn, withOwn } from "./trackers/own.ts";
import { remembering } from "./trackers/remembered.ts";
import type { Tracker } from "./trackers/ticket.ts";

export interface Run {
  repo: Repo;
  config: Config;
  /** The variables that AGENT_ENV passes into sandboxes. */
  env: Env;
  tracker: Tracker;
  journal: Journal;
  locks: Locks;
  gateSlots: GateSlots;
  /** Chosen on first use, so that a view never starts an engine, and again for a runtime that they were not made for. */
  sandboxes(runtime?: string): Promise<Sandboxes>;
  dryRun: boolean;
  /** The user named tickets to work although the base is red, so a red merge is theirs to repair. */
  mendsBase?: boolean;
  /** Aborts when this work must stop. Each ticket gets a copy of the run with a signal of its own. */
  signal: AbortSignal;
  /** The run that those copies were made from. */
  whole: Run;
  /** Ends the whole run. */
  stop(reason: Error): void;
}

export interface Options {
  dryRun?: boolean;
  env?: NodeJS.ProcessEnv;
  /** `own` never asks the tracker. `readable` goes on with the kit's own tickets while the tracker cannot be read. */
  tickets?: "all" | "own" | "readable";
  /** What N= names. If those are all the kit's own, the run is for them and for their base. */
  named?: string;
}

export async function openRun(
  folder: string,
  { dryRun = false, env = process.env, tickets = "all", named = "" }: Options = {},
): Promise<Run> {
  const place = await findRoot(folder);
  const config = loadConfig(settingsFolder(place), env);
  const own = named.match(/[^\s,]+/g)?.map((id) => readOwn(place, id));
  const ownBase = own?.every(Boolean) ? own[0]?.base : undefined;
  const repo = await openRepo(place, (!env.AGENT_BASE && ownBase) || config.AGENT_BASE);
  // The tickets of an unread clone are a stranger's orders.
  const isAlone = tickets === "own" || ownBase || (isUnread(place) && config.AGENT_TRACKER === "auto");
  if (config.AGENT_LAND === "pr") {
    repo.baseRef = `refs/nightcrew/remote/${repo.base}`;
    repo.fetchBase = async () => (await import("./pulls/remote.ts")).fetchBase(repo);
  }
  const stopper = new AbortController();
  let sandboxes: Promise<Sandboxes> | undefined;
  const run = {
    repo,
    config,
    env: passedEnv(config.AGENT_ENV),
    tracker: isAlone
      ? ownTracker(repo)
      : withOwn(remembering(await chooseTracker(repo, config), repo), repo, tickets === "readable"),
    journal: new Journal(join(repo.state, "journal.jsonl")),
    locks: new Locks(join(repo.state, "locks")),
    gateSlots: gateSlots(repo.gitDir, config, stopper.signal),
    async sandboxes(runtime) {
      const { includeRuntimes } = await import("./agent/adapter.ts");
      const { chooseBackend } = await import("./sandboxes/choose.ts");
      // Every ticket counts, done ones too, so that the image does not change as they land.
      sandboxes ??= run.tracker
        .list()
        .catch(() => ({ tickets: [] }))
        .then(({ tickets }) => {
          includeRuntimes(
            repo.root,
            config,
            tickets.map((ticket) => ticket.runtime),
          );
          return chooseBackend(run);
        });
      const earlier = await sandboxes;
      if (includeRuntimes(repo.root, config, [runtime]))
        sandboxes = chooseBackend({
          ...run,
          config: { ...config, AGENT_SANDBOX: earlier.backend.name as Config["AGENT_SANDBOX"] },
        }).catch(() => earlier);
      return sandboxes;
    },
    dryRun,
    signal: stopper.signal,
    stop: (reason: Error) => stopper.abort(reason),
  } as Run;
  run.whole = run;
  run.journal.listeners.push(announcer(run));
  if (config.AGENT_NOTIFY && !dryRun) run.journal.listeners.push((await import("./notify.ts")).notifier(run));
  run.journal.listeners.push(dailyLog(run), reportKeeper(run));
  return run;
}

/** Gives each whole run one value of its own, made on first use. */
export function perRun<T>(make: (run: Run) => T): (run: Run) => T {
  const values = new WeakMap<Run, T>();
  return ({ whole }) => {
    if (!values.has(whole)) values.set(whole, make(whole));
    return values.get(whole) as T;
  };
}
