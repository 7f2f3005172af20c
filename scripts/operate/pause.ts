// Summary: Let the passes in flight finish, and start no more
// Usage: make agent-pause
// Reviewed work still lands. The pause outlasts the launcher, until make agent-resume.

import { command } from "../../lib/command.ts";
import { print, some } from "../../lib/terminal.ts";

command(import.meta, async ({ journal, locks }) => {
  const wasPaused = journal.read().isPaused;
  if (!wasPaused) journal.append({ type: "pause", paused: true });
  print(`The queue is ${wasPaused ? "already " : ""}paused: no pass starts until make agent-resume.`);

  const inFlight = [...journal.read().tickets].flatMap(([id, { open }]) => (open ? `${open.step} of ${id}` : []));
  if (inFlight.length > 0 && locks.owner("launcher"))
    print(`Still to finish: ${some(inFlight)}. make agent-wait waits for that.`);
});
