// Summary: List the commands
// Usage: make agent-help

import { existsSync } from "node:fs";
import { join } from "node:path";
import { plainCommand } from "../lib/command.ts";
import { KIT, kitFile } from "../lib/kit.ts";
import { print, table } from "../lib/terminal.ts";

// The Makefile gives the groups and the order. Each script's header gives its words. A copy lacks some scripts.
plainCommand(import.meta, async () => {
  for (const [, title, rules = ""] of kitFile("Makefile").matchAll(/^## (.*)((?:\n.+)+)/gm)) {
    const scripts = [...rules.matchAll(/\$\(run\) (\S+)/g)]
      .map(([, script]) => `scripts/${script}`)
      .filter((path) => existsSync(join(KIT, path)));
    const rows = scripts
      .map(kitFile)
      .map((text) => ["Usage: make", "Summary:"].map((key) => new RegExp(`${key} (.*)`).exec(text)?.[1] ?? ""));
    if (rows.length > 0) print(`${title}\n${table(rows, "  ")}\n`);
  }
  print("Every command takes REPO=<path>, and any AGENT_* setting. The settings are in agent.config.");
});
