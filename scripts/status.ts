// Summary: Show what the launcher is doing, what it waits for, and what is spent
// Usage: make agent-status [JSON=1]

import { clock } from "../lib/clock.ts";
import { command } from "../lib/command.ts";
import { pidOf } from "../lib/lock.ts";
import { dollars } from "../lib/spend/ledger.ts";
import { oneLine, print, printJson, table } from "../lib/terminal.ts";
import { readQueue } from "../lib/tickets.ts";
import { launcherTrouble, waitsOf } from "../lib/waits.ts";

command(import.meta, async (run, args) => {
  const { entries, base } = await readQueue(run);
  const state = run.journal.read();
  const owner = run.locks.owner("launcher");
  const view = {
    launcher: owner ? pidOf(owner) : null,
    trouble: launcherTrouble(run)?.reason ?? null,
    waits: waitsOf(run, base),
    working: entries
      .filter(({ state }) => state === "working")
      .map(({ ticket, reason, progress }) => ({ id: ticket.id, title: ticket.title, step: reason, usd: progress.usd })),
    counts: Object.fromEntries(
      ["ready", "working", "blocked", "held", "done"].map((name) => [
        name,
        entries.filter(({ state }) => state === name).length,
      ]),
    ),
    today: { usd: state.ledger.spentOn(new Date()), cap: run.config.AGENT_MAX_DAILY_USD },
    plans: [...state.plans.values()]
      .filter(({ resetAt = Infinity }) => resetAt > Date.now())
      .map(({ runtime, window, used, resetAt }) => ({ runtime, window, used, resetAt })),
  };
  if (args.JSON) return printJson(view);

  const rows = [
    ["Launcher", view.launcher ? `running (process ${view.launcher})` : "not running; make agent-start"],
    ...(view.trouble ? [["", oneLine(view.trouble, 1000)]] : []),
    ...view.waits.map((reason) => ["Waiting", oneLine(reason)]),
    [
      "Tickets",
      Object.entries(view.counts)
        .map(([name, n]) => `${n} ${name}`)
        .join(", "),
    ],
    ["Today", `${dollars(view.today.usd)} of ${dollars(view.today.cap)}`],
    ...view.plans.map(({ runtime, window, used, resetAt }) => {
      const share = used === undefined ? "within its limit" : `${Math.round(used * 100)}% used`;
      return ["Plan", oneLine(`${runtime}, ${window}: ${share}${resetAt ? `, resets at ${clock(resetAt)}` : ""}`)];
    }),
  ];
  print(table(rows));
  if (view.working.length > 0)
    print(
      `\n${table(view.working.map(({ id, title, step, usd }) => [id, oneLine(title, 40), dollars(usd), oneLine(step)]))}`,
    );
});
