// Summary: Start the launcher in the background; it takes up tickets as they come
// Usage: make agent-start [FOREGROUND=1]

import { join } from "node:path";
import { sayStarted, startInBackground } from "../lib/background.ts";
import { command } from "../lib/command.ts";
import { Launcher } from "../lib/launcher/launcher.ts";
import { takeLauncherLock } from "../lib/launcher/presence.ts";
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
  sayStarted();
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
  const pid = await startInBackground("start.ts", path, { args: [`REPO=${run.repo.root}`, "FOREGROUND=1"] });
  print(
    `The launcher is running (process ${pid}), and writes to ${path}\nmake agent-status shows how it goes, and make agent-stop ends it.`,
  );
  if (run.journal.read().isPaused) print(`No agent starts yet: ${PAUSED}.`);
}

command(import.meta, (run, { FOREGROUND }) => (FOREGROUND ? inForeground(run) : inBackground(run)));
