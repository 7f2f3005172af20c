import assert from "node:assert/strict";
import { appendFileSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import test from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import stringWidth from "string-width";
import { guard } from "../lib/config/secrets.ts";
import type { Event } from "../lib/events.ts";
import { SELF } from "../lib/lock.ts";
import { LIMITS } from "../lib/notify.ts";
import { openRun, type Run } from "../lib/run.ts";
import { remembering } from "../lib/trackers/remembered.ts";
import { fit } from "../lib/views/fit.ts";
import { offlineRun, readStatus, type Status } from "../lib/views/status.ts";
import { Tail } from "../lib/views/tail.ts";
import { asLine, asText, elapsed, sections } from "../lib/views/words.ts";
import { Repository, scratch } from "./support/repository.ts";

const RED = { gate: "test", command: "", reason: "exit code 1", log: "" };
const held = (ticket: string, reason: string, revision = ""): Event => ({
  type: "held",
  ticket,
  reason,
  revision,
  landable: true,
});
const spend = (ticket: string, usd: number) => ({ type: "spend", ticket, usd }) as Event;
const approved = (ticket: string) =>
  ({ type: "pass", ticket, step: "review", outcome: "done", followups: [] }) as unknown as Event;

/** 1 is implemented, 3 and 2 are approved in that order, 3 is in the gates, 4 is held and 5 is ready. */
async function busyRun(): Promise<Run> {
  const file = (n: number) => [`tickets/${n}.md`, `---\ntitle: Ticket ${n}\nstatus: ready-for-agent\n---\nDo it.\n`];
  const run = await new Repository(Object.fromEntries([1, 2, 3, 4, 5].map(file))).open();
  for (const name of ["launcher", "ticket-1"]) run.locks.take(name);
  const gating = { type: "gating", commit: "c", gate: "lint" } as const;
  const events = [
    { type: "run" },
    { type: "started", ticket: "1", step: "implement" },
    spend("1", 1.5),
    approved("3"),
    approved("2"),
    { ...gating, log: "live", owner: SELF, tickets: ["3"] },
    { ...gating, log: "killed", owner: `${process.pid}-dead`, tickets: ["2"] },
    { ...gating, log: "over", owner: SELF, tickets: ["2"] },
    { type: "gated", log: "over" },
    held("4", "it changes CI", (await run.tracker.read("4"))?.revision),
    { type: "landed", ticket: "9", fingerprint: "" },
  ];
  const at = (i: number): string => new Date(Date.now() - 50 + i).toISOString();
  writeFileSync(
    run.journal.path,
    events.map((event, i) => `${JSON.stringify({ v: 1, at: at(i), ...event })}\n`).join(""),
  );
  return run;
}

test("the status has each ticket's step, time, gate and cost, the landing queue, the holds and the progress", async () => {
  const status = await readStatus(await busyRun());
  assert.deepEqual(status, JSON.parse(JSON.stringify(status)));
  assert.deepEqual(status.landing, ["3", "2"]);
  assert.deepEqual(
    status.gates.map(({ tickets }) => tickets),
    [["3"]],
  );
  const text = asText(status);
  assert.match(text, /^1 +Ticket 1 +implement +\d+s +\$1\.50$/m);
  assert.match(text, /^3 +Ticket 3 +gates +\d+s +lint +\$0\.00\n2 +Ticket 2 +waiting to land +\d+s +\$0\.00$/m);
  assert.match(text, /^4 +Ticket 4 +make land N=4\n +it changes CI$/m);
  assert.equal(asLine(status), "nightcrew: 1 working, 2 landing, 1 needs you, 1/6 landed, $1.50");
  assert.match(asLine({ ...status, paused: true }), /^nightcrew: paused, /);
  assert.match(asLine({ ...status, launcher: null, trouble: "it ended" }), /^nightcrew: died, /);
  const times = [59, 185, 7800, 273_600].map((seconds) => elapsed("1970-01-01T00:00:00Z", seconds * 1000));
  assert.deepEqual(times, ["59s", "3m05s", "2h10m", "3d04h"]);
});

test("the live table fits any screen, and a ticket's text stays inert in it", async () => {
  const base = await readStatus(await busyRun());
  const unit = fc.constantFrom("a", " ", "表", "👩‍👩‍👧", "e\u0301", "\x1b[2J", "\x1b]0;x\x07", "\n", "\t", "\u202e");
  const titles = fc.array(fc.string({ unit, maxLength: 60, size: "max" }), { maxLength: 12 });
  const statusOf = (all: string[]): Status => ({
    ...base,
    working: all.map((title, i) => ({ id: `${i}`, title, step: title, usd: 1, since: null, gate: null })),
    held: all.map((title) => ({ id: title, title, reason: title, next: title })),
  });
  fc.assert(
    fc.property(titles, fc.integer({ min: 1, max: 200 }), fc.integer({ min: 1, max: 50 }), (all, columns, rows) => {
      const lines = fit("Title", sections(statusOf(all)), { columns, rows, hasColours: false });
      assert.ok(lines.length <= rows);
      for (const line of lines) assert.ok(stringWidth(line) <= columns && !/[\p{Cc}\u202e]/u.test(line), line);
    }),
    { seed: 1, numRuns: 30 },
  );
  const screen = fit("Title", sections(statusOf(Array(40).fill("表".repeat(60)))), {
    columns: 80,
    rows: 24,
    hasColours: false,
  });
  assert.equal(screen.filter((line) => /and \d+ more$/.test(line)).length, 2);
  assert.match(screen.join("\n"), /\$1\.00\n.*Next/s);
});

test("the offline status never asks a remote tracker, and shows what it last said", async () => {
  const run = await busyRun();
  const listing = await run.tracker.list();
  let calls = 0;
  const list = async () => (calls++ === 0 ? listing : assert.fail("it was asked again"));
  run.tracker = remembering({ ...run.tracker, name: "remote", files: undefined, list }, run.repo);
  assert.equal((await readStatus(offlineRun(run))).counts.ready, 0);
  const asked = await readStatus(run);
  assert.equal(asked.counts.ready, 1);
  assert.deepEqual(await readStatus(offlineRun(run)), asked);
  assert.doesNotMatch(readFileSync(join(run.repo.state, "listing-remote.json"), "utf8"), /Do it/);
});

test("a log is followed in whole, inert lines, and in small pieces however large it is", () => {
  const path = join(scratch, "a.log");
  const tail = new Tail(path, "7 gates");
  const read = (isLast = false): string => [...tail.read(isLast)].join("");
  guard("s3cret-value-1234");
  assert.equal(read(), "");
  writeFileSync(path, "\x1b[2Jé one\r\ns3cret-val");
  assert.equal(read(), `[7 gates] --- ${path}\n[7 gates] é one\n`);
  appendFileSync(path, "ue-1234");
  assert.equal(read(true), "[7 gates] [redacted]\n");
  writeFileSync(path, "anew\n");
  assert.equal(read(), "[7 gates] anew\n");

  writeFileSync(path, `${"x".repeat(10_000_000)}\n${`${"y".repeat(99)}\n`.repeat(100_000)}end\n`);
  let [longest, last] = [0, ""];
  for (last of new Tail(path, "7").read(true)) longest = Math.max(longest, last.length);
  assert.ok(longest < 100_000 && last.endsWith("[7] end\n"));
  assert.equal([...new Tail(path, "7", 50).read(true)].join(""), `[7] --- ${path}\n[7] end\n`);
});

async function until(isTrue: () => unknown): Promise<void> {
  for (let tries = 0; !isTrue(); tries++) await (tries < 3000 ? sleep(20) : assert.fail("it never came true"));
}

async function notifying(command: string, dryRun: boolean = false) {
  const { root } = new Repository();
  const run = await openRun(root, { dryRun, env: { AGENT_NOTIFY: command } });
  const told = (): string => (existsSync(join(root, "told")) ? readFileSync(join(root, "told"), "utf8") : "");
  return { run, root, told };
}

const TELL = `echo "$NIGHTCREW_EVENT|$NIGHTCREW_TICKET|\${NIGHTCREW_MESSAGE#*, }" >>told`;

test("AGENT_NOTIFY gets its message as text, a desktop's variables, and no credential", async () => {
  Object.assign(process.env, { GH_TOKEN: "made-up-1234", DISPLAY: ":77", NIGHTCREW_NOTIFY_URL: "topic-1234" });
  const { run, root, told } = await notifying(`env >env; ${TELL}`);
  run.journal.append(held("7", "$(touch x) `touch x` '\"; touch x \x1b[2J"));
  await until(told);
  assert.equal(told(), "held|7|ticket 7 needs you: $(touch x) `touch x` '\"; touch x\n");
  assert.ok(!existsSync(join(root, "x")));
  const env = readFileSync(join(root, "env"), "utf8");
  for (const line of ["DISPLAY=:77", "NIGHTCREW_NOTIFY_URL=topic-1234", "NIGHTCREW_PROJECT=é repo"])
    assert.ok(env.includes(line), line);
  assert.doesNotMatch(env, /made-up|LC_ALL=C$/m);
});

test("a flood of notices is joined, a red base and a cap are told once, and a death is not also an end", async () => {
  const { run, told } = await notifying(TELL);
  const red: Event = { type: "base", commit: "c", red: RED };
  const holds = Array.from({ length: 20 }, (_, n) => held(`${n}`, "why"));
  const end: Event[] = [{ type: "died", reason: "a bad key" }, { type: "ended" }];
  for (const event of [red, ...holds, red, spend("1", 60), spend("1", 1), ...end]) run.journal.append(event);
  await until(() => told().includes("died"));
  assert.deepEqual(told().trim().split("\n"), [
    "red||main is red (test), so the queue waits",
    "died||ticket 19 needs you: why",
    "today's spend of $60.00 has reached AGENT_MAX_DAILY_USD, so agents wait until midnight",
    "the launcher died: a bad key",
    "and 19 more; see make agent-report",
  ]);
});

test("promise 7: a notifier that hangs is ended, and the next notice is still sent", async (t) => {
  Object.assign(LIMITS, { deadlineSeconds: 1, gapSeconds: 0 });
  const said = t.mock.method(process.stderr, "write", () => true);
  const { run, told } = await notifying(`[ $NIGHTCREW_EVENT = held ] && sleep 600; ${TELL}`);
  run.journal.append(held("1", "why"));
  run.journal.append({ type: "ended", isIdle: true });
  await until(told);
  assert.equal(told(), "idle||nothing more can start: 0 tickets landed, 1 held\n");
  assert.match(String(said.mock.calls[0]?.arguments[0]), /AGENT_NOTIFY failed: no answer/);
});

test("a dry run notifies nobody", async () => {
  const [real, dry] = [await notifying(TELL), await notifying(TELL, true)];
  assert.equal(dry.run.journal.listeners.length, real.run.journal.listeners.length - 1);
});
