// Summary: Show a ticket's work as a diff
// Usage: make agent-diff N=<ticket>
// A pipe gets the exact bytes, which git apply takes.

import { command } from "../../lib/command.ts";
import { plain } from "../../lib/terminal.ts";
import { pick } from "../../lib/tickets.ts";
import { diffOf, spelledOut } from "../../lib/views/diff.ts";

const COLOURS: Record<string, number> = { "+": 32, "-": 31, "@": 36, d: 1 };

function coloured(text: string): string {
  if (!process.stdout.hasColors()) return text;
  return text.replace(/^([-+@]|diff ).*/gm, (line) => `\x1b[${COLOURS[line.charAt(0)]}m${line}\x1b[m`);
}

command(import.meta, async (run, { N = "" }) => {
  const { isTTY } = process.stdout;
  const { patch } = await diffOf(run, await pick(run, N), { binary: !isTTY });
  process.stdout.write(isTTY ? coloured(plain(spelledOut(patch))) : patch);
});
