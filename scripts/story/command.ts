// Summary: Take one rough story to a landed change or an open pull request
// Usage: make agent-story [TITLE=<a few words>] [TEXT=<the story>]
// In a terminal it asks for what is missing. REPO= may also be a URL or owner/name, which is cloned.
// The same command resumes the story. It exits 2 if the story needs you.

import { existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { remoteOf } from "../../lib/clone/address.ts";
import { isUnread, settingsFolder } from "../../lib/clone/unread.ts";
import { type Args, localFolder, plainCommand, stopOnSignals } from "../../lib/command.ts";
import { loadConfig } from "../../lib/config/config.ts";
import { Failure, messageOf } from "../../lib/failure.ts";
import { baseCommit, findRoot } from "../../lib/git/repo.ts";
import { requeue } from "../../lib/hold.ts";
import { Launcher } from "../../lib/launcher/launcher.ts";
import { IdleQuestion } from "../../lib/launcher/presence.ts";
import { QueueWatch } from "../../lib/launcher/queue-watch.ts";
import { checkAgents, requireGates } from "../../lib/preflight.ts";
import { isInPull } from "../../lib/progress.ts";
import { type Entry, release } from "../../lib/queue.ts";
import { reportPath } from "../../lib/record/reports.ts";
import { beginReport, writeReport } from "../../lib/record/story-report.ts";
import { openRun, type Run } from "../../lib/run.ts";
import { oneLine, print, say } from "../../lib/terminal.ts";
import { lockName, pick, readQueue } from "../../lib/tickets.ts";
import { addOwn, idsInFiles, readOwn, rewordOwn } from "../../lib/trackers/own.ts";
import type { Ticket } from "../../lib/trackers/ticket.ts";
import { waitsOf } from "../../lib/waits.ts";
import { planFor } from "../plan.ts";
import { readStory } from "./input.ts";

const POLL_MS = 400;
const MAX_WAIT_HOURS = 12;

async function folderFor(args: Args): Promise<string> {
  const folder = localFolder(args);
  const remote = existsSync(folder) ? undefined : remoteOf(args.REPO ?? "");
  if (!remote && !isUnread(await findRoot(folder))) return folder;
  const { clone, refresh } = await import("../../lib/clone/clone.ts");
  const isNew = remote && !existsSync(remote.folder);
  if (isNew) await clone(remote);
  await refresh(remote?.folder ?? folder, isNew ? undefined : remote);
  return remote?.folder ?? folder;
}

/** A title names a story until it lands. After that, only the same text is the same story. */
async function ticketFor(run: Run, title: string, text: string): Promise<Ticket> {
  const { repo, config } = run;
  const alike = (await readQueue(run)).entries.flatMap((entry) => {
    const saved = readOwn(repo, entry.ticket.id);
    const isAlike = saved?.kind === "story" && saved.base === repo.base;
    return isAlike && saved.title.toLowerCase() === title.toLowerCase() ? [{ ...entry, saved }] : [];
  });
  const known = alike.find(({ saved }) => saved.text === text) ?? alike.find(({ state }) => state !== "done");
  if (!known) {
    const taken = await idsInFiles(repo, config);
    return pick(run, await addOwn(repo, { kind: "story", title, text, labels: ["pipeline:story"] }, taken));
  }
  if (known.saved.text !== text) {
    rewordOwn(repo, known.saved, text);
    await requeue(run, known.ticket);
    // Nothing else would take up work that waits in a pull request.
    if (isInPull(known.progress)) run.journal.append({ type: "outdated", ticket: known.ticket.id });
    say("its text has changed, so it is refined again; its branch stays", known.ticket);
  }
  return pick(run, known.ticket.id);
}

const isOpen = ({ progress, ticket }: Entry): boolean =>
  isInPull(progress) && progress.fingerprint === ticket.fingerprint;

/** Works the story here, or waits while a launcher has it. Resolves to whether it met no error. */
async function work(run: Run, ticket: Ticket): Promise<boolean> {
  const queue = new QueueWatch(run);
  const began = performance.now();
  using question = new IdleQuestion(run);
  for (let isFirst = true; ; isFirst = false) {
    run.signal.throwIfAborted();
    const isIdle = !isFirst && question.ask();
    const isInFlight = run.locks.owner(lockName(ticket));
    const entry = (await queue.read()).entries.find((it) => it.ticket.id === ticket.id);
    if (!entry || (!isInFlight && !["ready", "working"].includes(entry.state))) return true;

    using lock = isInFlight ? undefined : run.locks.take("launcher");
    if (lock) {
      await checkAgents(run);
      return await new Launcher(run, planFor(run, { only: [ticket.id] })).work();
    }
    if (!isInFlight && (isIdle || isOpen(entry))) return true;
    if (isFirst)
      say("a launcher is running, with its own settings; this waits for it, and Ctrl-C ends only the wait", ticket);
    if (performance.now() - began > MAX_WAIT_HOURS * 3_600_000)
      throw new Failure(`still at work after ${MAX_WAIT_HOURS} hours; make agent-status shows on what`);
    await sleep(POLL_MS);
  }
}

/** The exit code, and what to say. */
async function ending(run: Run, { id }: Ticket, wentWell: boolean): Promise<[number, ...string[]]> {
  const { repo, journal } = run;
  const { base, entries } = await readQueue(run);
  const entry = entries.find(({ ticket }) => ticket.id === id);
  if (!entry) throw new Failure(`the ticket ${id} is gone`);
  const { state, progress } = entry;
  const reason = oneLine(entry.reason, 4000);
  const where = isUnread(repo) ? ` REPO='${repo.root.replaceAll("'", "'\\''")}'` : "";
  const merged = journal.read().lastLanding.get(id)?.pull;

  if (state === "done" && merged) return [0, `${id} was merged in ${merged}`];
  if (state === "done")
    return [0, `${id} has ${reason || "landed"}, on ${repo.base} in ${repo.root}; nothing was pushed`];
  if (state === "held" || state === "idle") {
    const next = `next: ${release(entry)}${where}${progress.held?.landable ? "" : " NOTE='...', then this command again"}`;
    return [2, `${id} is ${state}: ${reason}`, next];
  }
  if (isOpen(entry)) return [0, `${id} has a pull request: ${progress.waiting ?? progress.pull?.url}`];
  const code = !wentWell || journal.read().base?.red ? 1 : 2;
  return [code, `${id} cannot go on yet${reason && `: ${reason}`}`, ...waitsOf(run, base), "next: this command again"];
}

plainCommand(import.meta, async (args) => {
  const { title, text } = await readStory(args);
  const run = await openRun(await folderFor(args), { tickets: "own" });
  const { repo, config } = run;
  stopOnSignals(run);
  if (isUnread(repo) && config.gates.length === 0)
    throw new Failure(
      `found no tests to run; add a line such as GATE_TEST=make test to ${settingsFolder(repo)}/agent.config.local`,
    );
  requireGates(repo.root, config);
  await baseCommit(repo);
  const isOverruled = config.AGENT_LAND === "local" && loadConfig(settingsFolder(repo), {}).AGENT_LAND === "pr";
  if (isOverruled && run.locks.owner("launcher"))
    throw new Failure("the launcher that is running would open a pull request; make agent-stop ends it");

  const ticket = await ticketFor(run, title, text);
  beginReport(run, ticket);
  try {
    const [code, ...lines] = await ending(run, ticket, await work(run, ticket));
    writeReport(run, ticket);
    print(lines.join("\n"));
    return code;
  } catch (error) {
    writeReport(run, ticket, messageOf(error));
    throw error;
  } finally {
    print(`report: ${reportPath(repo, ticket)}`);
  }
});
