// Summary: Run the gates on the base, or on a ticket's branch merged with it
// Usage: make gates [N=<ticket>] [FRESH=1]
// A tree that has passed is not gated again, unless FRESH=1.

import { existsSync } from "node:fs";
import { command } from "../../lib/command.ts";
import { digest } from "../../lib/digest.ts";
import type { Red } from "../../lib/events.ts";
import { Failure } from "../../lib/failure.ts";
import { mergeTree, scratchCommit } from "../../lib/git/merge.ts";
import { baseCommit, short, treeOf } from "../../lib/git/repo.ts";
import { SELF } from "../../lib/lock.ts";
import { excerptOf, Log, logPath } from "../../lib/log.ts";
import { checkGates } from "../../lib/preflight.ts";
import { docsGate } from "../../lib/record/docs-gate.ts";
import type { Run } from "../../lib/run.ts";
import { environmentKey } from "../../lib/sandboxes/layer.ts";
import { check } from "../../lib/sandboxes/setup.ts";
import { openWorkspace } from "../../lib/sandboxes/workspace.ts";
import { print, say, some } from "../../lib/terminal.ts";
import { pick, workOf } from "../../lib/tickets.ts";
import { branchOf, named, type Ticket } from "../../lib/trackers/ticket.ts";

/** Returns the first red gate, or nothing when all are green. Only a green is cached: a red may be a flake. */
export async function gates(
  run: Run,
  commit: string,
  fresh: boolean = false,
  tickets?: string[],
): Promise<Red | undefined> {
  const key = await verdictKey(run, commit);
  const hasPassed = (): boolean => !fresh && run.journal.read().green.has(key);
  if (hasPassed()) return undefined;
  return run.gateSlots(async () => {
    if (hasPassed()) return undefined;
    const red = await runGates(run, commit, tickets);
    run.journal.append({ type: "gates", key, commit, red });
    say(red ? `gates red on ${short(commit)}: ${red.gate}, ${red.reason}` : `gates green on ${short(commit)}`);
    return red;
  });
}

async function runGates(run: Run, commit: string, tickets?: string[]): Promise<Red | undefined> {
  const base = await baseCommit(run.repo);
  const gating = tickets ?? (await stackedOn(run, base, commit));
  using shown = showGating(run, commit, gating);
  shown.reached("setup");
  await using workspace = await openWorkspace(run, { branch: "nightcrew-gates", commit, base, gating });
  if (workspace.setupRed) return workspace.setupRed;
  using log = new Log(shown.log);
  for (const [i, { name, command }] of run.config.gates.entries()) {
    shown.reached(name);
    // Each gate judges the commit, and not what a formatter in an earlier gate made of it.
    const broken = i > 0 && (await check(run, workspace.sandbox, log, "checkout", `git reset -q --hard ${commit}`));
    const red = broken || (await check(run, workspace.sandbox, log, name, command));
    if (red) return red;
  }
}

/** Tells the views, through the journal, which gate is running on which tickets. */
function showGating({ repo, journal }: Run, commit: string, tickets: string[]) {
  const log = logPath(repo.state, `gates-${short(commit)}`);
  return {
    log,
    reached: (gate: string) => journal.append({ type: "gating", log, owner: SELF, commit, tickets, gate }),
    // Writing would bring back a repository that has been deleted.
    [Symbol.dispose]: () => existsSync(repo.gitDir) && journal.append({ type: "gated", log }),
  };
}

async function stackedOn({ repo }: Run, base: string, commit: string): Promise<string[]> {
  if (commit === base) return [];
  const format = "--format=%(trailers:key=Agent-Ticket,valueonly,unfold)";
  const ids =
    await repo.sh`git rev-list --first-parent --reverse --no-commit-header ${format} ${commit} ${`^${base}`} --`;
  return ids.split("\n").filter(Boolean);
}

async function verdictKey(run: Run, commit: string): Promise<string> {
  const [tree, { backend }] = await Promise.all([treeOf(run.repo, commit), run.sandboxes()]);
  const stack =
    run.config.AGENT_COMPOSE.length > 0 ? [await (await import("../../lib/stacks/stacks.ts")).stackKey(run)] : [];
  return digest([tree, run.config.gates, environmentKey(run, backend), ...stack], 32);
}

/** A red base pauses the queue, so it is run twice before it is believed. */
export async function gateBase(run: Run, base: string, fresh: boolean = false): Promise<Red | undefined> {
  const red = (await gates(run, base, fresh)) && (await gates(run, base, true));
  if (red || run.journal.read().base?.red) run.journal.append({ type: "base", commit: base, red });
  if (red) say(`${run.repo.base} is red, so only tickets named with N= are worked; see ${red.log}`);
  return red;
}

/** A ticket's branch merged with the base, as a commit to gate. `docs` is the docs gate's red, which needs no sandbox. */
export async function trialMerge(
  run: Run,
  ticket: Ticket,
): Promise<{ commit: string; name: string; conflicts: string[]; docs?: Red }> {
  const { repo } = run;
  const work = await workOf(run, ticket);
  const { tree, conflicts } = await mergeTree(repo, work.base, work);
  const name = `${branchOf(ticket)} at ${short(work.tip)}, merged with ${repo.base} at ${short(work.base)}`;
  const docs = conflicts.length > 0 ? undefined : await docsGate(run, ticket, work.base, tree);
  return { commit: await scratchCommit(repo, tree, [work.base, work.tip]), name, conflicts, docs };
}

async function subject(
  run: Run,
  typed?: string,
): Promise<{ commit: string; name: string; tickets?: string[]; docs?: Red }> {
  const { repo } = run;
  if (!typed) return baseCommit(repo).then((commit) => ({ commit, name: `${repo.base} at ${short(commit)}` }));
  const ticket = await pick(run, typed);
  const merge = await trialMerge(run, ticket);
  if (merge.conflicts.length === 0) return { ...merge, tickets: [ticket.id] };
  throw new Failure(
    `${branchOf(ticket)} conflicts with ${repo.base} in ${some(merge.conflicts)}; run make agent-resolve ${named(ticket)}`,
  );
}

command(import.meta, async (run, { N, FRESH }) => {
  await checkGates(run);
  const { commit, name, tickets, docs } = await subject(run, N);
  if (await run.repo.sh`git status --porcelain`) print("Your uncommitted edits are left out: gates run on commits.");
  const cached = !FRESH && run.journal.read().green.has(await verdictKey(run, commit));
  const red = docs ?? (await gates(run, commit, Boolean(FRESH), tickets));
  if (!N && (red || run.journal.read().base?.red)) run.journal.append({ type: "base", commit, red });
  if (!red) return print(`green: ${name}${cached ? " (it passed before; FRESH=1 runs the gates again)" : ""}`);
  print(`${excerptOf(red.log)}\n\nred: ${name}\n${red.gate} failed: ${red.reason}\nlog: ${red.log}`);
  return 1;
});
