// Summary: Let a paused queue go on
// Usage: make agent-resume

import { command } from "../../lib/command.ts";
import { print } from "../../lib/terminal.ts";

command(import.meta, async ({ journal, locks }) => {
  const wasPaused = journal.read().isPaused;
  if (wasPaused) journal.append({ type: "pause", paused: false });
  print(wasPaused ? "The queue is no longer paused." : "The queue was not paused by make agent-pause.");
  if (!locks.owner("launcher")) print("No launcher is running; make agent-start starts one.");
});
