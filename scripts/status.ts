// Summary: Show what is being worked, what is landing, what needs you, and what is spent
// Usage: make agent-status [LINE=1] [JSON=1]
// In a terminal it stays current until you press q. LINE=1 prints one line for a status bar, with no network call.

import { command } from "../lib/command.ts";
import { Failure } from "../lib/failure.ts";
import { print, printJson } from "../lib/terminal.ts";
import { offlineRun, readStatus } from "../lib/views/status.ts";
import { asLine, asText } from "../lib/views/words.ts";

command(import.meta, async (run, args) => {
  if (args.LINE && args.JSON) throw new Failure("LINE=1 and JSON=1 do not go together; leave one out");
  if (args.LINE) return print(asLine(await readStatus(offlineRun(run))));
  if (args.JSON) return printJson(await readStatus(run));
  if (!process.stdout.isTTY || process.env.TERM === "dumb") return print(asText(await readStatus(run)));
  await (await import("../lib/views/live.ts")).showLive(run);
});
