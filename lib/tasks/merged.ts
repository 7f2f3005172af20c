// Notices that a person has merged what `make agent-publish` opened. A launcher in pull request mode sees that by itself.

import { messageOf } from "../failure.ts";
import { baseCommit, isAncestor } from "../git/repo.ts";
import { closeLanded } from "../landing/close.ts";
import type { Pull } from "../progress.ts";
import type { Run } from "../run.ts";
import { say } from "../terminal.ts";
import { lockName } from "../tickets.ts";
import { readOwn } from "../trackers/own.ts";

/** It asks GitHub only about tickets that were published, and never fails. */
export async function noticeMerges(run: Run, only?: string): Promise<void> {
  for (const [id, { pull, held }] of run.dryRun ? [] : [...run.journal.read().tickets]) {
    const isOurs = run.config.AGENT_LAND === "local" || held;
    if (!pull || !isOurs || (only ?? id) !== id) continue;
    await closeIfMerged(run, id, pull).catch((error) => say(`cannot look at ${pull.url}: ${messageOf(error)}`, { id }));
  }
}

async function closeIfMerged(run: Run, id: string, pull: Pull): Promise<void> {
  const { repo } = run;
  const [{ outlivesPull, readPull }, { fetchBase }] = await Promise.all([
    import("../pulls/tend.ts"),
    import("../pulls/remote.ts"),
  ]);
  const { mergeCommit } = await readPull(run, pull.number);
  using lock = mergeCommit ? run.locks.take(lockName({ id })) : undefined;
  const { pull: still, fingerprint = "" } = run.journal.progress({ id });
  if (!mergeCommit || !lock || !still) return;
  await fetchBase(repo);
  // Others may wait for a ticket that is no task, and they start from the local base.
  if (!readOwn(repo, id)?.task && !(await isAncestor(repo, mergeCommit, await baseCommit(repo)))) return;
  if (await outlivesPull(run, id, still)) return;
  await closeLanded(run, { id, title: pull.title, fingerprint }, mergeCommit, still.head);
}

export function watchMerges(run: Run): Disposable {
  let timer: NodeJS.Timeout | undefined;
  const look = async (): Promise<void> => {
    await noticeMerges(run);
    timer?.refresh();
  };
  if (run.config.AGENT_LAND === "local") timer = setTimeout(look, run.config.AGENT_IDLE_SLEEP * 1000).unref();
  return { [Symbol.dispose]: () => clearTimeout(timer) };
}
