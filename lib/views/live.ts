// The status as a table that keeps itself current, on the terminal's alternate screen.

import { setTimeout as sleep } from "node:timers/promises";
import { settingsFolder } from "../clone/unread.ts";
import { loadConfig } from "../config/config.ts";
import { messageOf } from "../failure.ts";
import type { Run } from "../run.ts";
import { hasLostTerminal, oneLine } from "../terminal.ts";
import { fit } from "./fit.ts";
import { offlineRun, readStatus } from "./status.ts";
import { TrackerLook } from "./tracker-look.ts";
import { sections } from "./words.ts";

/** Ticket files and the launcher's lock can change with no word in the journal. */
const REREAD_MS = 5000;
/** The alternate screen, with no cursor and no wrapping; and back. */
const [ENTER, LEAVE] = ["\x1b[?1049h\x1b[?25l\x1b[?7l", "\x1b[?7h\x1b[?25h\x1b[?1049l"];

/** Ends on q, Ctrl-C, a signal or a closed terminal. */
export async function showLive(run: Run): Promise<void> {
  const { stdin, stdout } = process;
  const local = offlineRun(run);
  let status = await readStatus(local);
  let [drawn, readError, readAt, size] = ["", "", Date.now(), run.journal.size];
  const tracker = new TrackerLook(() => {
    readAt = 0;
  });

  function draw(): void {
    const failed = [readError, tracker.error].filter(Boolean);
    const all = sections(status);
    all[0]?.items.unshift(...failed.map((error) => ({ cells: ["Stale", oneLine(error)], isUrgent: true })));
    const hasColours = stdout.hasColors() && !process.env.NO_COLOR;
    const screen = { columns: stdout.columns || 80, rows: stdout.rows || 24, hasColours };
    const lines = fit(`Nightcrew in ${oneLine(status.project)} (q quits)`, all, screen);
    const frame = Array.from({ length: screen.rows }, (_, i) => `\x1b[${i + 1}H\x1b[K${lines[i] ?? ""}`).join("");
    if (frame !== drawn) stdout.write(frame);
    drawn = frame;
  }

  async function reread(): Promise<void> {
    [readAt, size] = [Date.now(), run.journal.size];
    local.config = loadConfig(settingsFolder(run.repo), process.env);
    status = await readStatus(local);
  }

  stdout.write(ENTER);
  process.once("exit", () => stdout.write(LEAVE));
  stdout.on("resize", () => {
    drawn = "";
    draw();
  });
  if (stdin.isTTY)
    stdin.setRawMode(true).on("data", (keys) => {
      if (["q", "Q", "\x03"].some((key) => keys.includes(key))) run.stop(new Error("quit"));
    });

  while (!run.signal.aborted && !hasLostTerminal()) {
    tracker.askIfDue(run, Boolean(status.launcher));
    // A failure is shown above what was last known.
    if (size !== run.journal.size || Date.now() - readAt >= REREAD_MS)
      readError = await reread().then(() => "", messageOf);
    draw();
    await sleep(1000 - (Date.now() % 1000), undefined, { signal: run.signal }).catch(() => {});
  }
  // A tracker that hangs must not keep the terminal. Node undoes the raw mode.
  process.exit(0);
}
