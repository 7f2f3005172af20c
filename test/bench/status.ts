// How long `make agent-status` takes on months of journal, start-up included. The best of several runs leaves out other load.

import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { KIT } from "../../lib/kit.ts";
import { hostEnv } from "../../lib/shell.ts";
import type { Figure } from "../../scripts/bench.ts";
import { history } from "../support/history.ts";

const EVENTS = 100_000;
const TICKETS = 20;

export async function* measure(): AsyncIterable<Figure> {
  const root = mkdtempSync(join(tmpdir(), "nightcrew-bench-"));
  const journal = join(root, ".git/nightcrew/journal.jsonl");
  const run = (program: string, ...args: string[]): string =>
    execFileSync(program, args, { cwd: root, env: { ...hostEnv(), HOME: root } }).toString();
  const best = (runs: number, args: string[], before?: () => void): number => {
    const times = Array.from({ length: runs }, () => {
      before?.();
      const started = performance.now();
      const shown = run("make", "-s", "-f", join(KIT, "Makefile"), "agent-status", ...args);
      const took = performance.now() - started;
      if (!/[1-9]\d*( of |\/)\d+ landed/.test(shown)) throw new Error(`the journal was misread: ${shown}`);
      return took;
    });
    return Math.min(...times);
  };
  try {
    run("git", "init", "-q", "-b", "main");
    run("git", "-c", "user.name=A", "-c", "user.email=a@example.com", "commit", "-qm", "Start", "--allow-empty");
    for (const folder of ["tickets", ".git/nightcrew"]) mkdirSync(join(root, folder));
    for (let n = 90_000; n < 90_000 + TICKETS; n++)
      writeFileSync(join(root, `tickets/${n}-sort.md`), `---\ntitle: Sort ${n}\nstatus: ready-for-agent\n---\nSort.\n`);

    writeFileSync(journal, history(100));
    yield { what: "make agent-status, 100 events", value: best(7, []), unit: "ms" };
    writeFileSync(journal, history(EVENTS));
    const cold = best(3, [], () => rmSync(`${journal}.snapshot`, { force: true }));
    yield { what: "make agent-status, 100,000 events, no snapshot", value: cold, unit: "ms" };
    yield { what: "make agent-status, 100,000 events", value: best(7, []), unit: "ms", under: 300 };
    yield { what: "the same with LINE=1", value: best(7, ["LINE=1"]), unit: "ms", under: 300 };
  } finally {
    rmSync(root, { recursive: true, force: true });
  }
}
