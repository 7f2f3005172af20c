// Summary: Start the launcher in the background; it takes up tickets as they come
// Usage: make agent-start [FOREGROUND=1]

import { spawn } from "node:child_process";
import { once } from "node:events";
import { openSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { command } from "../lib/command.ts";
import { Failure, lastLine } from "../lib/failure.ts";
import { Launcher, takeLauncherLock } from "../lib/launcher/launcher.ts";
import { checkAgents } from "../lib/preflight.ts";
import type { Run } from "../lib/run.ts";
import { watchMerges } from "../lib/tasks/merged.ts";
import { print, say } from "../lib/terminal.ts";
import { PAUSED } from "../lib/waits.ts";
import { planFor } from "./plan.ts";

async function inForeground(run: Run): Promise<void> {
  using _lock = takeLauncherLock(run);
  await checkAgents(run);
  if (run.journal.read().isPaused) say(PAUSED);
  if (process.connected) process.send?.("started", () => process.connected && process.disconnect());
  using _merges = watchMerges(run);
  await new Launcher(run, planFor(run, { forever: true })).work();
  say("stopped; the next start carries on from here");
}

async function inBackground(run: Run): Promise<void> {
  // Checked here too, so that a mistake or a slow image build shows in the user's terminal.
  {
    using _lock = takeLauncherLock(run);
    await checkAgents(run);
  }
  run.signal.throwIfAborted();
  const path = join(run.repo.state, "launcher.log");
  const log = openSync(path, "w", 0o600);
  const args = [...process.execArgv, ...process.argv.slice(1), "FOREGROUND=1"];
  const child = spawn(process.execPath, args, { detached: true, stdio: ["ignore", log, log, "ipc"] });
  const [first] = await Promise.race([once(child, "message"), once(child, "exit")]);
  if (first !== "started") throw new Failure(lastLine(readFileSync(path, "utf8")).replace(/^nightcrew: /, ""));
  child.unref();
  print(
    `The launcher is running (process ${child.pid}), and writes to ${path}\nmake agent-status shows how it goes, and make agent-stop ends it.`,
  );
  if (run.journal.read().isPaused) print(`No agent starts yet: ${PAUSED}.`);
}

command(import.meta, (run, { FOREGROUND }) => (FOREGROUND ? inForeground(run) : inBackground(run)));
