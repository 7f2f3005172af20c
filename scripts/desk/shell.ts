// Summary: Open a shell in a ticket's sandbox; commits made there come back to its branch
// Usage: make agent-shell N=<ticket> [AGENT=1]
// AGENT=1 opens the runtime's own interactive CLI instead. With no terminal, the shell reads its commands from stdin.

import { spawnSync } from "node:child_process";
import { finished } from "node:stream/promises";
import { command } from "../../lib/command.ts";
import { openTerminal } from "../../lib/desk/client.ts";
import { listDesks } from "../../lib/desk/records.ts";
import type { Size } from "../../lib/desk/wire.ts";
import { Failure } from "../../lib/failure.ts";
import { say } from "../../lib/terminal.ts";
import { pick } from "../../lib/tickets.ts";

// A program that is cut off leaves these on: the other screen, mouse and focus reports, bracketed paste, other key
// codes, a scrolling region, a hidden cursor and colours.
const RESET =
  "\x1b7\x1b[?1047l\x1b[r\x1b8\x1b[?1000;1002;1003;1004;1006;2004;1l\x1b>\x1b[<99u\x1b[>4m\x1b[?7;25h\x1b[m";

command(import.meta, async (run, { N = "", AGENT }) => {
  const { stdin, stdout, stderr } = process;
  const isTerminal = stdin.isTTY && stdout.isTTY;
  if (AGENT && !isTerminal) throw new Failure("AGENT=1 needs a terminal; to give an agent words, use make agent-task");
  const ticket = await pick(run, N);
  const size = (): Size => ({ columns: stdout.columns, rows: stdout.rows });
  if (!listDesks(run).some((desk) => desk.ticket.id === ticket.id)) say("starting its sandbox", ticket);
  const terminal = await openTerminal(run, ticket, { agent: Boolean(AGENT), size: isTerminal ? size() : undefined });

  const hangUp = (): void => terminal.close();
  run.signal.addEventListener("abort", hangUp);
  terminal.on("note", (note) => {
    say(note, ticket);
    if (isTerminal) stdout.write("\r");
  });
  terminal.on("stderr", (bytes) => stderr.write(bytes));
  stdout.on("error", hangUp).on("resize", () => terminal.resize(size()));
  if (isTerminal) stdin.setRawMode(true).on("end", hangUp).on("error", hangUp);
  // Node's raw mode still turns a line feed into a new line, and full-screen programs move the cursor down with it.
  if (isTerminal) spawnSync("stty", ["-opost"], { stdio: ["inherit", "ignore", "ignore"] });
  stdin.pipe(terminal, { end: !isTerminal }).pipe(stdout, { end: false });
  try {
    return await terminal.exited;
  } finally {
    await finished(terminal.resume(), { writable: false });
    if (isTerminal) stdout.write(RESET);
    if (isTerminal) stdin.setRawMode(false);
    stdin.destroy();
  }
});
