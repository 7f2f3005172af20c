// Summary: Inject faults into the real launcher, and check that nothing is lost or landed twice
// Usage: make soak [FAULTS=<number>] [SEED=<number>] [TICKETS=<number>]
// With TICKETS, one launcher works that many with no faults, and its memory, open files and disk use are watched.
// docs/soak.md says what is injected and what is checked.

import { randomInt } from "node:crypto";
import { plainCommand } from "../lib/command.ts";
import { Failure } from "../lib/failure.ts";
import { shell } from "../lib/shell.ts";
import { print } from "../lib/terminal.ts";
import { endure } from "../test/soak/endurance.ts";
import { IMAGE } from "../test/soak/engine.ts";
import { endNights } from "../test/soak/night.ts";
import { runNights } from "../test/soak/nights.ts";

plainCommand(import.meta, async ({ FAULTS = "1000", SEED = String(randomInt(1e6)), TICKETS }) => {
  if (!/^\d{1,9} [1-9]\d* [1-9]\d*$/.test(`${SEED} ${FAULTS} ${TICKETS ?? 1}`))
    throw new Failure("SEED is a whole number, and FAULTS and TICKETS are whole numbers above 0");
  if (!(await shell().ok`bwrap --unshare-all --ro-bind / / true`))
    throw new Failure("the soak needs Linux and a bubblewrap that starts; on Debian: sudo apt install bubblewrap");
  for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => endNights().then(() => process.exit(1)));
  if (TICKETS) return Number(!(await endure(Number(SEED), Number(TICKETS))));

  const isRoot = process.getuid?.() === 0;
  const hasDocker = isRoot && Boolean(IMAGE) && (await shell().ok`command -v dockerd`);
  if (!hasDocker) print("No night uses Docker: that needs root, dockerd and AGENT_IMAGE=<an image that Docker has>.");
  if (!isRoot) print("No disk fills: mounting a small one needs root.");
  return Number(!(await runNights(Number(SEED), Number(FAULTS), hasDocker)));
});
