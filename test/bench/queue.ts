// How long `make agent-queue` takes in each layout, start-up included. The best of several runs leaves out other load.

import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { KIT } from "../../lib/kit.ts";
import { hostEnv } from "../../lib/shell.ts";
import type { Figure } from "../../scripts/bench.ts";

const RUNS = 7;
const TARGETS = [
  { tickets: 20, under: 400 },
  { tickets: 5000, under: 1200 },
];
const WHAT = "Clicking a column's header sorts the rows by it, and a second click turns the order round. ".repeat(3);
const CRITERIA = "- [ ] The rows sort\n- [ ] The order is kept after a reload\n- [ ] It has a test";

/** The file of ticket n, which waits for the one before it unless it is the first of ten. */
const LAYOUTS: Record<string, (n: number, isFirst: boolean) => [string, string]> = {
  "tickets/": (n, isFirst) => [
    `tickets/${n}-sort.md`,
    `---\ntitle: Sort by column ${n}\nstatus: ready-for-agent\nblocked_by: [${isFirst ? "" : n - 1}]\n---\n\n${WHAT}\n\n${CRITERIA}\n`,
  ],
  ".scratch/": (n, isFirst) => [
    `.scratch/feature-${Math.floor(n / 20)}/issues/${(n % 20) + 10}-sort.md`,
    `# ${(n % 20) + 10} — Sort by column ${n}\n\n**What to build:** ${WHAT}\n\n**Blocked by:** ${isFirst ? "None" : (n % 20) + 9}\n\n**Status:** ready-for-agent\n\n${CRITERIA}\n`,
  ],
  "backlog/": (n, isFirst) => [
    `backlog/tasks/task-${n} - Sort.md`,
    `---\nid: TASK-${n}\ntitle: 'Table: sort by column ${n}'\nstatus: To Do\nassignee:\n  - '@dev'\ncreated_date: '2027-01-02 09:00'
labels:\n  - ready-for-agent\ndependencies:${isFirst ? " []" : `\n  - TASK-${n - 1}`}\nordinal: 1000\n---\n\n## Description\n
<!-- SECTION:DESCRIPTION:BEGIN -->\n${WHAT}\n<!-- SECTION:DESCRIPTION:END -->\n\n## Acceptance Criteria\n<!-- AC:BEGIN -->\n${CRITERIA}\n<!-- AC:END -->\n`,
  ],
};

export async function* measure(): AsyncIterable<Figure> {
  for (const [layout, fileOf] of Object.entries(LAYOUTS)) {
    for (const { tickets, under } of TARGETS) {
      const root = mkdtempSync(join(tmpdir(), "nightcrew-bench-"));
      const run = (program: string, ...args: string[]): string =>
        execFileSync(program, args, { cwd: root, env: { ...hostEnv(), HOME: root }, maxBuffer: 2 ** 26 }).toString();
      try {
        run("git", "init", "-q", "-b", "main");
        run("git", "-c", "user.name=A", "-c", "user.email=a@example.com", "commit", "-qm", "Start", "--allow-empty");
        for (let n = 0; n < tickets; n++) {
          const [file, text] = fileOf(n, n % 10 === 0);
          mkdirSync(dirname(join(root, file)), { recursive: true });
          writeFileSync(join(root, file), text);
        }
        const times = Array.from({ length: RUNS }, () => {
          const started = performance.now();
          const shown = run("make", "-s", "-f", join(KIT, "Makefile"), "agent-queue");
          const took = performance.now() - started;
          if (shown.match(/^ready /gm)?.length !== tickets / 10) throw new Error(`${layout} was misread`);
          return took;
        });
        yield { what: `make agent-queue, ${tickets} files in ${layout}`, value: Math.min(...times), unit: "ms", under };
      } finally {
        rmSync(root, { recursive: true, force: true });
      }
    }
  }
}
