// The web page with 20 and with 1,000 tickets and a 50 MB log, and what an open page costs the server while nothing changes.

import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { hostEnv } from "../../lib/shell.ts";
import type { Figure } from "../../scripts/bench.ts";
import { CHROMIUM, openBrowser, startWeb } from "../support/web.ts";

const IDLE_MS = 20_000;

/** Its own user and system time and its children's. */
function cpuMs(pid: number): number {
  const fields = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1]?.split(" ") ?? [];
  return fields.slice(11, 15).reduce((sum, ticks) => sum + 10 * Number(ticks), 0);
}

function fill(root: string, env: NodeJS.ProcessEnv, tickets: number): void {
  const git = (...args: string[]): unknown => execFileSync("git", args, { cwd: root, env });
  git("init", "-q", "-b", "main");
  git("-c", "user.name=A", "-c", "user.email=a@example.com", "commit", "-qm", "Start", "--allow-empty");
  for (const folder of ["tickets", ".git/nightcrew/logs"]) mkdirSync(join(root, folder), { recursive: true });
  for (let n = 1; n <= tickets; n++) {
    const text = `---\ntitle: Sort by column ${n}\nstatus: ${n % 4 ? "ready-for-agent" : "done"}\n---\nSort.\n`;
    writeFileSync(join(root, `tickets/${n}-sort.md`), text);
  }
  const log = join(root, ".git/nightcrew/logs/long.log");
  writeFileSync(log, `${`${"output ".repeat(14)}.\n`.repeat(500_000)}the last line\n`);
  const started = {
    v: 1,
    at: new Date().toISOString(),
    type: "started",
    ticket: String(tickets - 1),
    step: "implement",
    log,
  };
  writeFileSync(join(root, ".git/nightcrew/journal.jsonl"), `${JSON.stringify(started)}\n`);
}

export async function* measure(): AsyncIterable<Figure> {
  if (!CHROMIUM) return console.log("  skipped: it needs Chromium");
  for (const tickets of [20, 1000]) yield* withTickets(tickets);
}

async function* withTickets(tickets: number): AsyncIterable<Figure> {
  const root = mkdtempSync(join(tmpdir(), "nightcrew-bench-"));
  const env = { PATH: hostEnv().PATH, HOME: root, PORT: "0" };
  fill(root, env, tickets);
  const [web, browser] = await Promise.all([startWeb(root, env), openBrowser()]);
  try {
    const page = await browser.newPage();
    const timed = async (what: string, under: number, act: () => Promise<unknown>, shows: string): Promise<Figure> => {
      const began = performance.now();
      await act();
      await page.evaluate(`new Promise(function look(resolve, reject) {
        if (document.body.textContent.includes(${JSON.stringify(shows)})) requestAnimationFrame(resolve);
        else requestAnimationFrame(() => (performance.now() > 60000 ? reject("not shown") : look(resolve, reject)));
      })`);
      return { what, value: performance.now() - began, unit: "ms", under };
    };
    yield await timed(`first board, ${tickets} tickets`, 3000, () => page.goto(web.url), `Sort by column ${tickets}`);
    yield await timed("reload", 1000, () => page.reload(), `Sort by column ${tickets}`);
    yield await timed(
      "filter",
      200,
      () => page.fill("[type=search]", `column ${tickets - 2}`),
      `Sort by column ${tickets - 2}`,
    );
    yield await timed(
      "open a ticket with a 50 MB log",
      500,
      () => page.goto(`${web.url}#ticket=${tickets - 1}`),
      "the last line",
    );
    if (process.platform !== "linux") return;

    await sleep(6000);
    const before = cpuMs(web.pid);
    await sleep(IDLE_MS);
    const value = (100 * (cpuMs(web.pid) - before)) / IDLE_MS;
    yield { what: "server with that page open, and no change", value, unit: "% of a core", under: 3 };
  } finally {
    await Promise.all([browser.close(), web.stop()]);
    rmSync(root, { recursive: true, force: true });
  }
}
