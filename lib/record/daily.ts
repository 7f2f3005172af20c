// The daily log: the journal's events in words, one file for each day in the user's time zone.

import { appendFileSync, mkdirSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { sizeOf } from "../bytes.ts";
import { dayOf } from "../clock.ts";
import type { Event, Pass, Red } from "../events.ts";
import { messageOf } from "../failure.ts";
import { short } from "../git/repo.ts";
import type { State } from "../journal/state.ts";
import type { Progress } from "../progress.ts";
import type { Run } from "../run.ts";
import { dollars, NOTHING, sum } from "../spend/ledger.ts";
import { count, oneLine, say, some } from "../terminal.ts";

const MAX_DAY_BYTES = 10 * 1024 ** 2;
const KEEP_BYTES = 100 * 1024 ** 2;

/** Returns what to call with each new event. It never fails the work. */
export function dailyLog({ repo, journal }: Run): (event: Event, before: Progress) => void {
  let hasFailed = false;
  return (event, before) => {
    try {
      const words = inWords(event, before, () => journal.read());
      if (words) write(join(repo.state, "daily"), "ticket" in event ? `[${event.ticket}] ${words}` : words);
    } catch (error) {
      if (!hasFailed) say(`the daily log was not written: ${messageOf(error)}`);
      hasFailed = true;
    }
  };
}

/** A line is one append, so those of several processes do not mix. */
function write(folder: string, words: string): void {
  const now = new Date();
  const file = join(folder, `${dayOf(now)}.log`);
  const size = sizeOf(file);
  if (size >= MAX_DAY_BYTES) return;
  if (size === 0) makeRoom(folder);
  const line = `${now.toTimeString().slice(0, 8)} ${oneLine(words, 1000)}\n`;
  const isLast = size + Buffer.byteLength(line) >= MAX_DAY_BYTES;
  appendFileSync(file, isLast ? `${line}[cut at 10 MB; the journal has the rest]\n` : line, { mode: 0o600 });
}

function makeRoom(folder: string): void {
  mkdirSync(folder, { recursive: true });
  const days = readdirSync(folder).filter((name) => /^\d{4}-\d\d-\d\d\.log$/.test(name));
  let total = 0;
  for (const name of days.sort().reverse()) {
    total += sizeOf(join(folder, name));
    if (total > KEEP_BYTES) rmSync(join(folder, name), { force: true });
  }
}

const verdict = (red?: Red): string => (red ? `red: ${red.gate}, ${red.reason}; log: ${red.log}` : "green");

function inWords(event: Event, before: Progress, state: () => State): string | undefined {
  switch (event.type) {
    case "run":
      return "the launcher started";
    case "ended":
      return event.isIdle ? "the launcher ran out of work" : "the launcher ended";
    case "died":
      return `the launcher died: ${event.reason}`;
    case "pause":
      return event.paused ? "paused" : "resumed";
    case "concurrency":
      return `concurrency set to ${event.agents}`;
    case "limit":
      return `${event.account} waits until ${new Date(event.until).toTimeString().slice(0, 8)}: ${event.reason}`;
    case "started":
      return `${event.step} started with ${event.runtime}${event.model && ` (${event.model})`} in ${event.backend}; log: ${event.log}`;
    case "pass":
      return passInWords(event, before, state());
    case "gating":
      return `gating ${short(event.commit)}${event.tickets.length > 0 ? ` for ${some(event.tickets, 20)}` : ""}: ${event.gate}`;
    case "gates":
      return `gates on ${short(event.commit)}: ${verdict(event.red)}`;
    case "base":
      return `the base at ${short(event.commit)}: ${verdict(event.red)}`;
    case "red":
      return verdict(event.red);
    case "conflict":
      return `conflicts with the base in ${some(event.files)}`;
    case "outdated":
      return "changed since its review";
    case "waiting":
      return `waiting: ${event.reason}`;
    case "error":
      return `error: ${event.message}`;
    case "held":
      return `held: ${event.reason}`;
    case "requeued":
      return `queued again${event.note && `: ${event.note}`}`;
    case "exempted":
      return "exempted from the docs gate";
    case "published":
      return `${event.opened ? "opened" : "updated"} ${event.url} at ${short(event.head)}`;
    case "landed":
      return `landed as ${short(event.commit)}${event.pull ? ` in ${event.pull}` : ""}: ${event.title}`;
  }
}

/** A pass makes many model calls, so they are added up at its end. */
function passInWords({ step, outcome, summary, issues }: Pass, { open }: Progress, { ledger }: State): string {
  const lines = [...ledger.lines.values()].filter(({ pass }) => pass === open?.sandbox);
  const { calls, tokens, usd, approximate } = lines.reduce(sum, NOTHING);
  const used = `${tokens.input + tokens.cacheRead + tokens.cacheWrite} tokens in, ${tokens.output} out`;
  const cost = lines.every(({ basis }) => basis === "subscription")
    ? `on a subscription, ${used}`
    : `${approximate ? "about " : ""}${dollars(usd)}, ${count(calls, "call")}, ${used}; ${dollars(ledger.spentOn(new Date()))} today`;
  const detail = [summary, ...issues].filter(Boolean).join("; ");
  const result = step === "review" && outcome === "done" ? "approved" : outcome;
  return `${step} ${result}${calls > 0 ? ` (${cost})` : ""}${detail && `: ${detail}`}`;
}
