// Summary: Stop the launcher; unfinished work is kept for the next start
// Usage: make agent-stop

import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { plainCommand, repoFolder } from "../lib/command.ts";
import { findRoot } from "../lib/git/repo.ts";
import { isAlive, Locks, pidOf } from "../lib/lock.ts";
import { print } from "../lib/terminal.ts";
import { WORKER } from "../lib/tickets.ts";

const PATIENCE_MS = 60_000;

function signal(pid: number, name: NodeJS.Signals): void {
  try {
    process.kill(pid, name);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "ESRCH") throw error;
  }
}

// It reads no settings, so that a mistake in agent.config cannot keep a launcher running.
plainCommand(import.meta, async (args) => {
  const { state } = await findRoot(repoFolder(args));
  const held = new Locks(join(state, "locks")).held();
  const owners = held.filter(([name]) => name === "launcher" || name.startsWith(WORKER)).map(([, owner]) => owner);
  if (owners.length === 0) return print("No launcher is running.");

  for (const owner of owners) signal(pidOf(owner), "SIGTERM");
  for (let waited = 0; owners.some(isAlive); waited += 50) {
    const left = owners.filter(isAlive).map(pidOf);
    if (waited === PATIENCE_MS) for (const pid of left) signal(pid, "SIGKILL");
    if (waited > 2 * PATIENCE_MS) throw new Error(`process ${left.join(", ")} will not end`);
    await sleep(50);
  }
  const what = held.some(([name]) => name === "launcher") ? "The launcher has" : "The tasks have";
  print(`${what} stopped. The next start carries on from here.`);
});
