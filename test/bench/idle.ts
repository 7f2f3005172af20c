// The processor time of a launcher with nothing to do, the programs that it starts included.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { KIT } from "../../lib/kit.ts";
import { hostEnv } from "../../lib/shell.ts";
import type { Figure } from "../../scripts/bench.ts";

const SETTLE_MS = 12_000;
const MEASURE_MS = 30_000;

function cpuMs(pid: number): number {
  if (process.platform === "linux") {
    // Its own user and system time and its children's, in hundredths of a second.
    const fields = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1]?.split(" ") ?? [];
    return fields.slice(11, 15).reduce((sum, ticks) => sum + 10 * Number(ticks), 0);
  }
  const time = execFileSync("ps", ["-S", "-o", "time=", "-p", String(pid)], { encoding: "utf8" });
  return 1000 * time.split(":").reduce((sum, part) => 60 * sum + Number(part), 0);
}

async function idleWith(tickets: number): Promise<Figure> {
  const root = mkdtempSync(join(tmpdir(), "nightcrew-bench-"));
  const options = { cwd: root, env: { PATH: hostEnv().PATH, HOME: root } };
  const run = (program: string, ...args: string[]): unknown => execFileSync(program, args, options);
  const make = ["-s", "-f", join(KIT, "Makefile")];
  run("git", "init", "-q", "-b", "main");
  run("git", "-c", "user.name=A", "-c", "user.email=a@example.com", "commit", "-qm", "Start", "--allow-empty");
  writeFileSync(join(root, "agent.sh"), "#!/bin/sh\n");
  writeFileSync(join(root, "agent.config"), "AGENT_SANDBOX=none\nAGENT_RUNTIME=./agent.sh\nGATE_TEST=true\n");
  mkdirSync(join(root, "tickets"));
  for (let n = 1; n <= tickets; n++)
    writeFileSync(join(root, `tickets/${n}-sort.md`), `---\ntitle: Sort by column ${n}\nstatus: done\n---\nSort.\n`);

  const launcher = spawn("bash", [join(KIT, "scripts/exec.sh"), "start.ts", "FOREGROUND=1"], {
    ...options,
    stdio: "ignore",
  });
  const ended = once(launcher, "exit");
  try {
    await sleep(SETTLE_MS);
    // This fails unless the launcher is under way.
    run("make", ...make, "agent-concurrency");
    const [before, began] = [cpuMs(launcher.pid ?? 0), performance.now()];
    await sleep(MEASURE_MS);
    const value = (100 * (cpuMs(launcher.pid ?? 0) - before)) / (performance.now() - began);
    return { what: `an idle launcher, ${tickets} ticket files`, value, unit: "% of a core", under: 1 };
  } finally {
    launcher.kill();
    await ended;
    rmSync(root, { recursive: true, force: true });
  }
}

export async function* measure(): AsyncIterable<Figure> {
  yield* await Promise.all([20, 200, 2000].map(idleWith));
}
