// What audits have proposed, and whether a new proposal says the same again.

import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import writeFileAtomic from "write-file-atomic";
import { Failure, messageOf } from "../failure.ts";
import type { Run } from "../run.ts";
import { readTextFile } from "../text-file.ts";
import { named, type Surveyed } from "../trackers/ticket.ts";

/** What the tracker cannot say, since a person may delete a proposal. */
export interface Audits {
  /** The commit of the last audit that covered every angle. */
  base?: string;
  /** Of all that was filed, oldest first. */
  titles: string[];
}

const FILLER = /^(a|an|the|of|in|on|for|to|and|is|are|its|with|when)$/;
/** The share of two titles' words that both must have. */
const ALIKE = 0.8;

const pathOf = ({ repo }: Run): string => join(repo.state, "audits.json");

export function recallAudits(run: Run): Audits {
  try {
    return { titles: [], ...(existsSync(pathOf(run)) && JSON.parse(readTextFile(pathOf(run)))) };
  } catch (error) {
    throw new Failure(`${pathOf(run)} cannot be read (${messageOf(error)}); delete it`);
  }
}

export function rememberAudits(run: Run, change: Partial<Audits>): void {
  mkdirSync(run.repo.state, { recursive: true });
  writeFileAtomic.sync(pathOf(run), JSON.stringify({ ...recallAudits(run), ...change }, null, 2));
}

/** Proposals that nobody has queued, closed or set aside. */
export async function unanswered({ tracker }: Run): Promise<Surveyed[]> {
  return (await tracker.survey("proposed")).filter(({ status, obstacle }) => status === "idle" && !obstacle);
}

/** No command queues an outsider's issue, since a person has to read it first. */
export function howToQueue(ticket: Surveyed): string[] {
  return ticket.isOutside ? [] : [`make agent-requeue ${named(ticket)}`];
}

/** Letter case, punctuation, plurals and the order of words make no difference. */
export function isAlike(a: string, b: string): boolean {
  const [ours, theirs] = [wordsOf(a), wordsOf(b)];
  const shared = [...ours].filter((word) => theirs.has(word)).length;
  return a === b || shared / (ours.size + theirs.size - shared) >= ALIKE;
}

function wordsOf(title: string): Set<string> {
  const words =
    title
      .normalize("NFKC")
      .toLowerCase()
      .match(/[\p{L}\p{M}\p{N}]+/gu) ?? [];
  return new Set(words.filter((word) => !FILLER.test(word)).map((word) => word.replace(/(?<=..[^s])s$/, "")));
}
