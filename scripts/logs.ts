// Summary: Follow the logs of the launcher, and of the passes and gates under way
// Usage: make agent-logs [N=<ticket>] [SERVICE=<name>] [FOLLOW=1]
// With N=, it shows that ticket's passes and gate runs, past and present. In a pipe it prints and ends, unless FOLLOW=1.
// SERVICE= shows that service's logs instead, from the stacks that are running, or else from the latest.

import { existsSync, readdirSync } from "node:fs";
import { basename, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { command } from "../lib/command.ts";
import type { Event } from "../lib/events.ts";
import { Failure } from "../lib/failure.ts";
import type { Run } from "../lib/run.ts";
import { liveStacks, serviceLogName } from "../lib/sandboxes/services.ts";
import { hasLostTerminal, say, some } from "../lib/terminal.ts";
import { pick } from "../lib/tickets.ts";
import { branchOf, idKey } from "../lib/trackers/ticket.ts";
import { gatesUnderWay, passesUnderWay } from "../lib/views/status.ts";
import { Tail } from "../lib/views/tail.ts";

interface Source {
  log: string;
  tickets: string[];
  step: string;
}

const LOOK_MS = 300;
/** How much of each earlier log a terminal is shown. A pipe gets all of it. */
const LAST_BYTES = 4096;

function sourceOf(event: Event): Source | undefined {
  if (event.type === "started") return { log: event.log, tickets: [event.ticket], step: event.step };
  if (event.type === "gating") return { log: event.log, tickets: event.tickets, step: "gates" };
  // Setup, and a pull request's CI, have logs of their own.
  if (event.type === "red") return { log: event.red.log, tickets: [event.ticket], step: event.red.gate };
  if (event.type === "base" && event.red) return { log: event.red.log, tickets: [], step: event.red.gate };
}

function underWay(run: Run): Source[] {
  return [
    ...passesUnderWay(run).map(({ id, step, log }) => ({ log, tickets: [id], step })),
    ...gatesUnderWay(run).map(({ log, tickets }) => ({ log, tickets, step: "gates" })),
  ];
}

function liveServices(run: Run, service: string): Source[] {
  const known = [...run.journal.read().tickets.keys()];
  return liveStacks(run.repo).flatMap(({ branch, tickets, logs }) => {
    const own = known.filter((id) => branchOf({ id }) === branch);
    return logs[service] ? [{ log: logs[service], tickets: [...own, ...tickets], step: service }] : [];
  });
}

/** All of one ticket's. With no ticket, the latest, unless a stack is running. */
function pastServices(run: Run, service: string, id?: string): Source[] {
  const folder = join(run.repo.state, "logs");
  const names = existsSync(folder) ? readdirSync(folder).sort(new Intl.Collator("en", { numeric: true }).compare) : [];
  const all = names.filter((name) => name.endsWith(`-service.${service}.log`));
  if (all.length === 0)
    throw new Failure(`no service called ${service} has run; make agent-doctor lists the stack's services`);
  const source = (name: string): Source => ({ log: join(folder, name), tickets: id ? [id] : [], step: service });
  if (!id) return liveServices(run, service).length > 0 ? [] : all.slice(-1).map(source);
  const own = `${serviceLogName({ branch: branchOf({ id }) }, service)}.log`;
  return all.filter((name) => name.replace(/^\w+-\d+-\d+-/, "") === own).map(source);
}

/** The journal is asked first, since a ticket's logs outlast its file, and a remote tracker may be out of reach. */
async function idOf(run: Run, typed: string): Promise<string> {
  const { tickets, lastLanding } = run.journal.read();
  const known = [...tickets.keys(), ...lastLanding.keys()].find((id) => idKey(id) === idKey(typed));
  return known ?? (await pick(run, typed)).id;
}

/** Waits for a slow reader, and resolves to whether it is still there. */
function write(text: string): Promise<boolean> {
  return new Promise((resolve) => process.stdout.write(text, (error) => resolve(!error)));
}

command(import.meta, async (run, { N, SERVICE, FOLLOW }) => {
  const { repo, journal, signal } = run;
  const only = N && (await idOf(run, N));
  const follows = Boolean(FOLLOW) || process.stdout.isTTY;
  let last = process.stdout.isTTY ? LAST_BYTES : Infinity;
  const launcher = new Tail(join(repo.state, "launcher.log"), "launcher", last);
  const tails = new Map<string, Tail>(only || SERVICE ? [] : [["", launcher]]);
  const seen = new Set<string>();
  const add = (source?: Source): void => {
    if (!source || seen.has(source.log) || (only && !source.tickets.includes(only))) return;
    seen.add(source.log);
    // By its name alone, since the repository may have been moved.
    const path = join(repo.state, "logs", basename(source.log));
    tails.set(source.log, new Tail(path, `${some(source.tickets) || repo.base} ${source.step}`, last));
  };

  if (SERVICE) pastServices(run, SERVICE, only).forEach(add);
  let offset = only ? 0 : journal.size;
  for (let isFirst = true; !signal.aborted && !hasLostTerminal(); isFirst = false) {
    if (!SERVICE) offset = journal.scan(offset, (event) => add(sourceOf(event)));
    const live = SERVICE ? liveServices(run, SERVICE) : underWay(run);
    live.forEach(add);
    let isEmpty = true;
    for (const [log, tail] of tails) {
      const isOver = tail !== launcher && !live.some((source) => source.log === log);
      for (const text of tail.read(isOver || !follows)) {
        if (signal.aborted || !(await write(text))) return;
        isEmpty = false;
      }
      if (isOver) tails.delete(log);
    }
    if (isFirst && isEmpty) {
      const why = only ? `ticket ${only} has no logs` : "nothing is under way; N= shows a ticket's earlier logs";
      say(follows ? `${why}; waiting for more (Ctrl-C ends)` : why);
    }
    if (!follows) return;
    last = Infinity;
    await sleep(LOOK_MS, undefined, { signal }).catch(() => {});
  }
});
