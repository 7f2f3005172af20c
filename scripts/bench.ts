// Summary: Measure the kit against its targets
// Usage: make bench [ONLY=<part of a row's name>] [SEED=<number>] [RUNS=<number>]
// Each file in test/bench/ is a row. It exports `measure`, which yields figures. The seed is a new one unless given.

import { randomInt } from "node:crypto";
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
  atLeast?: number;
}

export interface Options {
  seed: number;
  /** How many runs a median is taken from. */
  runs: number;
}

plainCommand(import.meta, async ({ ONLY = "", SEED = String(randomInt(1e6)), RUNS = "3" }) => {
  if (!/^\d+ [1-9]$/.test(`${SEED} ${RUNS}`)) throw new Failure("SEED is a whole number, and RUNS is from 1 to 9");
  const folder = join(KIT, "test/bench");
  const names = readdirSync(folder).flatMap((file) => /^(.*)\.ts$/.exec(file)?.[1] ?? []);
  const chosen = names.filter((name) => name.includes(ONLY));
  if (chosen.length === 0) throw new Failure(`no row matches ${ONLY}; there are ${names.join(", ")}`);

  print(`${cpus().length} cores (${cpus()[0]?.model}), ${process.platform}, Node ${process.version}, SEED=${SEED}`);
  let code = 0;
  for (const name of chosen) {
    const row: { measure(options: Options): AsyncIterable<Figure> | Iterable<Figure> } = await import(
      pathToFileURL(join(folder, `${name}.ts`)).href
    );
    print(name);
    for await (const { what, value, unit, under, atLeast } of row.measure({ seed: Number(SEED), runs: Number(RUNS) })) {
      const isMet = value <= (under ?? Infinity) && value >= (atLeast ?? -Infinity);
      const target = under ? `at most ${under}` : atLeast && `at least ${atLeast}`;
      const verdict = target ? `  ${isMet ? "meets" : "MISSES"}: ${target} ${unit}` : "";
      print(`  ${what.padEnd(52)} ${value.toFixed(value < 10 ? 2 : 1).padStart(7)} ${unit}${verdict}`);
      if (!isMet) code = 1;
    }
  }
  return code;
});
