// A task that has landed starts again for the follow-ups that came too late for that landing.

import { randomUUID } from "node:crypto";
import { baseCommit, isAncestor } from "../git/repo.ts";
import type { Run } from "../run.ts";
import { say } from "../terminal.ts";
import { readOwn, rewordOwn } from "../trackers/own.ts";
import { named, remoteFingerprint } from "../trackers/ticket.ts";
import { landedAs } from "./history.ts";

/** `heard` is the fingerprint of the wording that `commit` answers. Resolves to whether more has been asked since. */
export async function reopen(run: Run, id: string, heard: string | undefined, commit: string): Promise<boolean> {
  const { repo } = run;
  if (!readOwn(repo, id)?.task) return false;
  const [account, isHere] = [await landedAs(run, commit), await isAncestor(repo, commit, await baseCommit(repo))];
  const saved = readOwn(repo, id);
  const done = saved?.earlier.find((text) => remoteFingerprint(saved.key, saved.title, text) === heard);
  if (!saved || done === undefined) return false;
  // With a new key it is a new ticket to git and to the journal, under the name that the user knows.
  const reborn = { ...saved, key: randomUUID(), status: isHere ? "queued" : "held", task: {} } as const;
  rewordOwn(repo, reborn, [done, account, saved.text.slice(done.length).trim()].join("\n\n"));
  if (!isHere) say(`its follow-up needs the merged work; run git pull, then make agent-requeue ${named(saved)}`, saved);
  return true;
}
