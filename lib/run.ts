// What every step is handed: the repository, its settings, its tickets and its journal.

import { join } from "node:path";
import { announcer } from "./announce.ts";
import { type Config, loadConfig } from "./config/config.ts";
import { passedEnv } from "./config/secrets.ts";
import { findRoot, openRepo, type Repo } from "./git/repo.ts";
import { Journal } from "./journal.ts";
import { Locks } from "./lock.ts";
import { dailyLog } from "./record/daily.ts";
import type { Sandboxes } from "./sandboxes/choose.ts";
import type { Env } from "./shell.ts";
import { type GateSlots, gateSlots } from "./slots.ts";
import { chooseTracker } from "./trackers/choose.ts";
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

export async function openRun(
  folder: string,
  { dryRun = false, env = process.env }: { dryRun?: boolean; env?: NodeJS.ProcessEnv } = {},
): Promise<Run> {
  const place = await findRoot(folder);
  const config = loadConfig(place.root, env);
  const repo = await openRepo(place, config.AGENT_BASE);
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
    tracker: remembering(await chooseTracker(repo, config), repo),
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
  run.journal.listeners.push(dailyLog(run));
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
