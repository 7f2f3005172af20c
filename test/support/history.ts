// A long journal, as metered tickets leave it: one in three needs a repair, and a pass makes about 20 model calls.

import { digest } from "../../lib/digest.ts";
import type { Event } from "../../lib/events.ts";

const START = Date.parse("2026-01-01T00:00:00Z");
const SUMMARY = "Clicking a column's header now sorts the rows by it, and a second click turns the order round. ";

function* ticketEvents(n: number): Iterable<Event> {
  const [ticket, commit, runtime, model] = [String(n), digest(n, 40), "claude", "claude-sonnet-4-5"];
  const fingerprint = [1, 2, 3].map((part) => digest([n, part], 8)).join("-");
  const logOf = (name: string): string => `/home/ada/shop/.git/nightcrew/logs/20260101T000000-4242-${n}-${name}.log`;
  const changelog = [`Tables sort by column ${n}`];
  if (n % 50 === 1) yield { type: "run" };
  const steps = ["implement", "review", "repair", "review"] as const;
  for (const [i, step] of steps.slice(0, n % 3 === 0 ? 4 : 2).entries()) {
    const [sandbox, log] = [`nightcrew-4242-9f3a1c-${n}-${i}`, logOf(`${i}-${step}`)];
    const pass = { ticket, step, runtime, model };
    yield { type: "started", ...pass, fingerprint, backend: "docker", sandbox, commit, base: commit, log };
    for (let call = 0; call < (step === "review" ? 10 : 30); call++) {
      const tokens = { input: 12, cacheRead: 40_000 + call, cacheWrite: 900, output: 350 };
      yield { type: "spend", ...pass, pass: sandbox, tokens, account: "ANTHROPIC_API_KEY", usd: 0.02, basis: "listed" };
    }
    const outcome = i === 1 && n % 3 === 0 ? "changes" : "done";
    yield {
      type: "pass",
      ticket,
      step,
      outcome,
      commit,
      summary: SUMMARY.repeat(3),
      issues: [],
      changelog,
      followups: [],
    };
  }
  const log = logOf("gates");
  for (const gate of ["setup", "lint", "test"])
    yield { type: "gating", log, owner: "4242-9f3a1c", commit, tickets: [ticket], gate };
  yield { type: "gated", log };
  yield { type: "gates", key: digest(commit, 32), commit };
  yield {
    type: "landed",
    ticket,
    title: `Sort by column ${n}`,
    fingerprint,
    commit,
    tip: commit,
    changelog,
    followups: [],
  };
}

export function history(events: number): string {
  const lines: string[] = [];
  for (let n = 1; lines.length < events; n++)
    for (const event of ticketEvents(n))
      lines.push(`${JSON.stringify({ v: 1, at: new Date(START + lines.length * 60_000).toISOString(), ...event })}\n`);
  return lines.slice(0, events).join("");
}
