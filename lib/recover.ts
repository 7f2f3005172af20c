// Carrying on after a stop or a crash: git and the tracker are the truth, and the journal is brought into line.

import { existsSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { collect, passFolder, record } from "./agent/collect.ts";
import { isWriter } from "./config/schema.ts";
import type { Started } from "./events.ts";
import { messageOf, Waiting } from "./failure.ts";
import { Gateway } from "./gateway/gateway.ts";
import { agentBranches } from "./git/branches.ts";
import { changes } from "./git/changes.ts";
import { checkNotInUse, moveBranch, mustMoveBranch } from "./git/checkout.ts";
import { undoHalfMove } from "./git/halfway.ts";
import { landedOn } from "./git/landed.ts";
import { mergeTree } from "./git/merge.ts";
import { baseCommit, isAncestor, type Repo, short, tipOf } from "./git/repo.ts";
import { KIT } from "./kit.ts";
import { closeLanded } from "./landing/close.ts";
import { isAlive } from "./lock.ts";
import { pruneLogs } from "./log.ts";
import type { Run } from "./run.ts";
import { type Backend, NotInstalled } from "./sandboxes/backend.ts";
import { createBackend } from "./sandboxes/choose.ts";
import { SandboxLost } from "./sandboxes/connection.ts";
import { checkNotDropped } from "./sandboxes/dropped.ts";
import { ownerOf, Sandbox } from "./sandboxes/sandbox.ts";
import { Slots } from "./slots.ts";
import { say } from "./terminal.ts";
import { lockName } from "./tickets.ts";
import { branchOf, isSameTicket, type Ticket } from "./trackers/ticket.ts";

/** The kit works without lib/desk/. */
async function desks(): Promise<typeof import("./desk/recover.ts") | undefined> {
  return existsSync(join(KIT, "lib/desk/recover.ts")) ? import("./desk/recover.ts") : undefined;
}

/** Saves the work in the sandboxes of shells that a crash cut short. */
export async function recoverShells(run: Run): Promise<void> {
  await (await desks())?.recoverDesks(run);
}

export async function reconcile(run: Run): Promise<void> {
  await undoHalfMove(run.repo).catch((error) => say(messageOf(error)));
  for (const [id, { open }] of run.journal.read().tickets) {
    using lock = open && run.locks.take(lockName({ id }));
    // One ticket's trouble stops no other. It is met again when that ticket's turn comes.
    if (lock) await recoverPass(run, id).catch((error) => say(messageOf(error), { id }));
  }
  await finishLandings(run).catch((error) => say(`cannot finish earlier landings yet: ${messageOf(error)}`));
  await recoverShells(run);
  await sweep(run);
}

/** Readies a ticket whose lock the caller holds. */
export async function resume(run: Run, ticket: Ticket): Promise<void> {
  await recoverPass(run, ticket.id);
  if (run.config.AGENT_LAND === "pr") await (await import("./pulls/adopt.ts")).adoptPull(run, ticket);
  const { fingerprint, publishing, approved } = run.journal.progress(ticket);
  // The approval has gone over to the commit that was to be pushed, and the branch may not have followed yet.
  if (publishing && publishing.head === approved && publishing.from !== approved)
    await followApproval(run, branchOf(ticket), publishing.from, publishing.head);
  if (!fingerprint || isSameTicket(fingerprint, ticket.fingerprint)) return;
  // A new ticket has taken the id of one that never landed. It must not inherit that work or its approval.
  const tip = await tipOf(run.repo, branchOf(ticket));
  const branch = tip ? `${branchOf(ticket)}-${short(tip)}` : "";
  if (tip) await run.repo.sh`git branch -M ${branchOf(ticket)} ${branch}`;
  run.journal.append({ type: "replaced", ticket: ticket.id, branch });
  if (tip) say(`this is a new ticket; the work on the earlier one is kept on ${branch}`, ticket);
}

async function followApproval({ repo }: Run, branch: string, from: string, to: string): Promise<void> {
  if ((await tipOf(repo, branch)) === from && (await repo.objects.find(to)))
    await mustMoveBranch(repo, branch, from, to);
}

/** A pass's sandbox outlives a crash, so its commits and its report are still there to collect. */
export async function recoverPass(run: Run, id: string): Promise<void> {
  const { open } = run.journal.progress({ id });
  if (!open) return;
  if (isWriter(open.step)) await checkNotInUse(run.repo, branchOf({ id }));
  const chosen = (await run.sandboxes()).backend;
  const unreachable = (error: unknown): Backend => {
    if (error instanceof NotInstalled || run.config.AGENT_SANDBOX !== "auto") return chosen;
    throw new Waiting(
      `its ${open.step} is still in ${open.backend}; start that, or give it up with AGENT_SANDBOX=${chosen.name}`,
    );
  };
  const backend = chosen.name === open.backend ? chosen : await createBackend(run, open.backend).catch(unreachable);
  await collectLeft(run, backend, open);
}

/** Frees the sandboxes of passes that nobody is working on, for a backend that has no room to start another. */
export async function collectAllLeft(run: Run, backend: Backend): Promise<void> {
  for (const id of run.journal.read().tickets.keys()) {
    using lock = run.journal.progress({ id }).open && run.locks.take(lockName({ id }));
    const { open } = run.journal.progress({ id });
    // Any trouble is met again, and named, when that ticket's turn comes.
    if (lock && open?.backend === backend.name) await collectLeft(run, backend, open).catch(() => {});
  }
}

/** Nothing, if it cannot be entered, and its work is then given up. Across a network, one failure is too little for that. */
async function reenter(run: Run, backend: Backend, name: string, tries: number = 3): Promise<Sandbox | undefined> {
  const launch = await backend.reopen(name);
  return Sandbox.enter(backend, name, new Gateway(run.config), launch).catch(async () => {
    // Listing throws if the engine has gone again, and the work then waits for it.
    const isThere = (await backend.sandboxes()).includes(name);
    return isThere && launch.isRemote && tries > 1 ? reenter(run, backend, name, tries - 1) : undefined;
  });
}

async function collectLeft(run: Run, backend: Backend, open: Started): Promise<void> {
  if (!(await backend.sandboxes()).includes(open.sandbox)) return void record(run, open, { outcome: "interrupted" });

  say(`collecting the ${open.step} that was cut short`, { id: open.ticket });
  await using sandbox = await reenter(run, backend, open.sandbox);
  if (!sandbox) return void record(run, open, { outcome: "interrupted" });
  sandbox.precious = true;
  // An agent that lost its gateway with the launcher exits too, but not with 0.
  const exit = await sandbox.read(`${passFolder(sandbox, open)}/exit`, 4);
  await collect(run, sandbox, open, { interrupted: exit.trim() !== "0" }).catch(async (error) => {
    if (!(error instanceof SandboxLost)) throw error;
    await checkNotDropped(sandbox);
    sandbox.precious = false;
    record(run, open, { outcome: "failed", summary: `its work could not be collected: ${error.message}` });
  });
}

export async function finishLandings(run: Run): Promise<void> {
  const { repo, journal } = run;
  if (run.dryRun) return;
  const landedIn = await landedOn(repo, await baseCommit(repo));
  const tips = await agentBranches(repo);

  const { tickets: listedTickets } = await run.tracker.list();
  // A remote tracker no longer lists a ticket once it is closed, which may have been just before a crash.
  const ids = new Set(listedTickets.map(({ id }) => id));
  const unfinished = [...journal.read().tickets]
    .filter(([id, { fingerprint = "" }]) => landedIn({ id, fingerprint }))
    .map(([id]) => id);
  const undeleted = [...journal.read().lastLanding.values()]
    .filter(({ ticket: id, tip }) => tip && tips.get(branchOf({ id })) === tip)
    .map(({ ticket }) => ticket);
  // If the journal was deleted too, the branch alone says that there is something to finish.
  const forgotten = [...tips.keys()]
    .map((branch) => branch.replace(/^agent\//, ""))
    .filter((id) => !journal.read().lastLanding.has(id) && landedIn({ id }));
  const closed = await Promise.all(
    [...new Set([...unfinished, ...undeleted, ...forgotten])]
      .filter((id) => !ids.has(id))
      .map((id) => run.tracker.read(id).catch(() => undefined)),
  );

  for (const ticket of [...listedTickets, ...closed.filter((it) => it !== undefined)]) {
    const commit = landedIn(ticket);
    const tip = tips.get(branchOf(ticket));
    const { lastLanding, tickets } = journal.read();
    const [landing, progress] = [lastLanding.get(ticket.id), tickets.get(ticket.id)];
    const isRecorded = landing && isSameTicket(landing.fingerprint, ticket.fingerprint);
    if (!commit || (!tip && (isRecorded || (ticket.status === "done" && !progress)))) continue;
    using lock = run.locks.take(lockName(ticket));
    if (!lock) continue;
    const hasLanded =
      tip && ([landing?.tip, progress?.approved].includes(tip) || (await holdsAllOf(repo, commit, tip)));
    if (hasLanded && run.config.AGENT_LAND === "pr") await (await import("./pulls/tend.ts")).tidyUp(run, ticket, tip);
    if (!isRecorded) await closeLanded(run, ticket, commit, hasLanded ? tip : undefined);
    else if (hasLanded) await moveBranch(repo, branchOf(ticket), tip);
  }
}

/** A squashed branch is no ancestor of its landing. Merged again, it must give what landed, in each file that it ever touched. */
async function holdsAllOf(repo: Repo, commit: string, tip: string): Promise<boolean> {
  if (await isAncestor(repo, tip, commit)) return true;
  const merged = await mergeTree(repo, `${commit}^`, { tip, fork: commit, stranded: false }).catch(() => undefined);
  if (merged?.conflicts.length !== 0) return false;
  const touched = await repo.sh`git log -z -c --format= --name-only --no-renames ${`${commit}..${tip}`} --`;
  const paths = new Set(touched.split("\0"));
  return !(await changes(repo, merged.tree, commit)).some(({ path }) => paths.has(path));
}

/** The sandboxes of dead processes, except one that still has a pass or a person's work to give up. */
export async function leftSandboxes(run: Run, backend: Pick<Backend, "sandboxes">): Promise<string[]> {
  // In this order: once an owner is dead, the journal has all that it will ever say of its passes.
  const orphans = (await backend.sandboxes()).filter((name) => !isAlive(ownerOf(name)));
  const wanted = await keptSandboxes(run);
  return orphans.filter((name) => !wanted.includes(name));
}

/** Those that have a pass or a person's work to give up. */
export async function keptSandboxes(run: Run): Promise<string[]> {
  const passes = [...run.journal.read().tickets.values()].flatMap(({ open }) => open?.sandbox ?? []);
  return [...passes, ...((await desks())?.keptSandboxes(run) ?? [])];
}

/** The paths of dead processes' scratch files. */
export function leftScratch({ repo }: Run): string[] {
  const scratch = join(repo.state, "tmp");
  const names = existsSync(scratch) ? readdirSync(scratch) : [];
  return names.filter((name) => !isAlive(name.replace(/@.*/, ""))).map((name) => join(scratch, name));
}

export async function sweep(run: Run): Promise<void> {
  const { backend } = await run.sandboxes();
  const left = await leftSandboxes(run, backend);
  if (left.length > 0) await backend.remove(left);
  await backend.sweep?.();
  for (const path of leftScratch(run)) rmSync(path, { recursive: true, force: true });
  for (const kind of ["agent", "gate"] as const) new Slots(kind, run.repo.gitDir, run.config).sweep();
  pruneLogs(run.repo.state);
}
