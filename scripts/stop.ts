// Summary: Stop the launcher; unfinished work is kept for the next start
// Usage: make agent-stop

import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { plainCommand, repoFolder } from "../lib/command.ts";
import { findRoot } from "../lib/git/repo.ts";
import { isAlive, Locks, pidOf } from "../lib/lock.ts";
import { print } from "../lib/terminal.ts";

const PATIENCE_MS = 60_000;

// It reads no settings, so that a mistake in agent.config cannot keep a launcher running.
plainCommand(import.meta, async (args) => {
  const { state } = await findRoot(repoFolder(args));
  const owner = new Locks(join(state, "locks")).owner("launcher");
  if (!owner) return print("No launcher is running.");

  process.kill(pidOf(owner), "SIGTERM");
  for (let waited = 0; isAlive(owner); waited += 50) {
    if (waited === PATIENCE_MS) process.kill(pidOf(owner), "SIGKILL");
    if (waited > 2 * PATIENCE_MS) throw new Error(`process ${pidOf(owner)} will not end`);
    await sleep(50);
  }
  print("The launcher has stopped. The next start carries on from here.");
});
