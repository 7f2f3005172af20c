// Summary: Measure the kit against its targets
// Usage: make bench [ONLY=<part of a row's name>]
// Each file in test/bench/ is a row. It exports `measure`, which yields figures.

import { readdirSync } from "node:fs";
import { cpus } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { plainCommand } from "../lib/command.ts";
import { Failure } from "../lib/failure.ts";
import { KIT } from "../lib/kit.ts";
import { print } from "../lib/terminal.ts";

export interface Figure {
  what: string;
  value: number;
  unit: string;
  /** The target, where there is one. */
  under?: number;
}

plainCommand(import.meta, async ({ ONLY = "" }) => {
  const folder = join(KIT, "test/bench");
  const names = readdirSync(folder).flatMap((file) => /^(.*)\.ts$/.exec(file)?.[1] ?? []);
  const chosen = names.filter((name) => name.includes(ONLY));
  if (chosen.length === 0) throw new Failure(`no row matches ${ONLY}; there are ${names.join(", ")}`);

  print(`${cpus().length} cores (${cpus()[0]?.model}), ${process.platform}, Node ${process.version}`);
  let code = 0;
  for (const name of chosen) {
    const row: { measure(): AsyncIterable<Figure> } = await import(pathToFileURL(join(folder, `${name}.ts`)).href);
    print(name);
    for await (const { what, value, unit, under } of row.measure()) {
      const isMet = under === undefined || value < under;
      const target = under === undefined ? "" : `  ${isMet ? "under" : "MISSES"} ${under} ${unit}`;
      print(`  ${what.padEnd(48)} ${value.toFixed(1).padStart(7)} ${unit}${target}`);
      if (!isMet) code = 1;
    }
  }
  return code;
});
