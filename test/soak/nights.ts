// Runs nights, several at once, until enough faults have fired, and says what was injected and what broke.

import { availableParallelism } from "node:os";
import { messageOf } from "../../lib/failure.ts";
import { print } from "../../lib/terminal.ts";
import { broken } from "./checks.ts";
import { Night } from "./night.ts";
import type { Setting } from "./scene.ts";

/** A fault takes longer on Docker. */
const FAULTS_A_NIGHT = { bwrap: 25, docker: 15 };

/** The seed alone decides what kind of night it is, so that one can be run again by itself. */
export function settingOf(seed: number, hasDocker: boolean): Setting {
  const hasSmallDisk = seed % 2 === 0 && process.getuid?.() === 0;
  return {
    seed,
    tracker: (["files", "github", "pulls"] as const)[seed % 3] ?? "files",
    backend: hasDocker && seed % 5 === 4 ? "docker" : "bwrap",
    hasSmallDisk,
    hasHugeBundle: seed % 20 === 7,
  };
}

/** Resolves to whether every check held. */
export async function runNights(firstSeed: number, faults: number, hasDocker: boolean): Promise<boolean> {
  const tables = {
    fault: new Map<string, number>(),
    moment: new Map<string, number>(),
    night: new Map<string, number>(),
  };
  const add = (table: Map<string, number>, counts: Iterable<[string, number]>): void => {
    for (const [name, count] of counts) table.set(name, (table.get(name) ?? 0) + count);
  };
  let [seed, planned, fired, tickets, failed] = [firstSeed, 0, 0, 0, 0];

  async function one(setting: Setting, share: number): Promise<void> {
    await using night = new Night(setting);
    const { scene } = night;
    const problems = await night
      .begin()
      .then(() => night.suffer(share))
      .then(() => night.settle())
      .then(() => broken(night))
      .catch((error) => [`the harness failed: ${messageOf(error)}`]);
    const kind = `${setting.tracker} on ${setting.backend}`;
    const held = night.tracker.list().filter(({ status }) => status === "held");
    print(`SEED=${setting.seed} ${kind}: ${scene.faults} faults, ${night.tickets.length} tickets, ${held.length} held`);
    for (const { id, text } of held)
      if (!night.model.passes.some(({ ticket, order }) => ticket === id && /workflow|gates|bundle/.test(order)))
        print(`  ticket ${id} was ${/held: .{0,200}/.exec(text)?.[0]}`);
    for (const problem of problems) print(`  BROKEN: ${problem}`);
    night.isKept = problems.length > 0;
    if (night.isKept) print(`  see ${scene.log}`);
    add(tables.fault, scene.fired);
    add(tables.moment, night.fellAt);
    add(tables.night, [[kind, scene.faults]]);
    planned += Math.max(scene.faults, 1) - share;
    [fired, tickets, failed] = [fired + scene.faults, tickets + night.tickets.length, failed + Number(night.isKept)];
  }

  // A night spends about half of its time waiting.
  const workers = Array.from({ length: 2 * availableParallelism() }, async () => {
    while (planned < faults) {
      const setting = settingOf(seed++, hasDocker);
      const share = Math.min(FAULTS_A_NIGHT[setting.backend], faults - planned);
      planned += share;
      await one(setting, share);
    }
  });
  await Promise.all(workers);

  for (const [title, table] of Object.entries(tables)) {
    print(`Faults by ${title}`);
    for (const [name, count] of [...table].sort()) print(`  ${name.padEnd(28)} ${String(count).padStart(5)}`);
  }
  print(`${fired} faults in ${seed - firstSeed} nights of ${tickets} tickets; ${failed} nights broke a check`);
  return failed === 0 && fired >= faults;
}
