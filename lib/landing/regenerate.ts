// Settles a conflict in generated files with the user's own command, in a sandbox and with no agent.

import { Refused } from "../git/bundle.ts";
import { changes } from "../git/changes.ts";
import { editTree, scratchCommit } from "../git/merge.ts";
import { matcher } from "../globs.ts";
import { Log, logPath } from "../log.ts";
import type { Run } from "../run.ts";
import { exportWork } from "../sandboxes/export.ts";
import { check } from "../sandboxes/setup.ts";
import { openWorkspace } from "../sandboxes/workspace.ts";
import { say, some } from "../terminal.ts";
import { branchOf, slugOf, type Ticket } from "../trackers/ticket.ts";

interface Conflict {
  base: string;
  onto: string;
  /** The merge of the work into `onto`, and the files that have markers in it. */
  tree: string;
  files: string[];
}

/** Returns the settled tree, or nothing if the command fails. Only generated files are taken from what it wrote. */
export async function regenerate(
  run: Run,
  ticket: Ticket,
  { base, onto, tree, files }: Conflict,
): Promise<string | undefined> {
  const { repo, config } = run;
  say(`regenerating ${some(files)}`, ticket);
  // The command starts from the base's side of each conflict, so that a lockfile keeps the versions that have landed.
  const conflicted = new Set(files);
  const theirs = await editTree(
    repo,
    tree,
    (await changes(repo, tree, onto)).filter(({ path }) => conflicted.has(path)),
  );
  const commit = await scratchCommit(repo, theirs, [onto]);
  await using workspace = await openWorkspace(run, { branch: branchOf(ticket), commit, base });
  using log = new Log(logPath(repo.state, `${slugOf(ticket)}-regenerate`));
  const red = await check(run, workspace.sandbox, log, "regenerate", config.AGENT_REGENERATE);
  if (red) return void say(`AGENT_REGENERATE failed (${red.reason}); see ${log.path}`, ticket);

  const result = await exportWork(workspace.sandbox, repo, branchOf(ticket), [commit]).catch((error) => {
    if (!(error instanceof Refused)) throw error;
    say(`what AGENT_REGENERATE wrote was not taken: ${error.message}`, ticket);
  });
  if (!result) return undefined;
  const isGenerated = matcher(config.AGENT_GENERATED);
  return editTree(
    repo,
    theirs,
    (await changes(repo, commit, result)).filter(({ path }) => isGenerated(path)),
  );
}
