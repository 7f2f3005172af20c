// A ticket's work as a patch.

import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { Failure, messageOf } from "../failure.ts";
import { baseCommit } from "../git/repo.ts";
import type { Run } from "../run.ts";
import { landings, workOf } from "../tickets.ts";
import type { Ticket } from "../trackers/ticket.ts";

export interface Diff {
  from: string;
  to: string;
  /** Git's own bytes: neither redacted nor safe for a terminal. */
  patch: Buffer;
}

const MAX_BYTES = 512 * 1024 * 1024;

/** All that would land, or that did. With `binary`, `git apply` can make binary files from it too. */
export async function diffOf(run: Run, ticket: Ticket, { binary = false }: { binary?: boolean } = {}): Promise<Diff> {
  const { repo } = run;
  const landed = (await landings(run, await baseCommit(repo)))(ticket);
  const { fork: from, tip: to } = landed ? { fork: `${landed}^`, tip: landed } : await workOf(run, ticket);
  const args = ["diff-tree", "-p", "-M", "--no-ext-diff", "--no-textconv", ...(binary ? ["--binary"] : []), from, to];
  // The kit's shell gives text, and a file need not be UTF-8.
  const options = {
    cwd: repo.root,
    env: repo.sh.env,
    encoding: "buffer",
    maxBuffer: MAX_BYTES,
    timeout: 600_000,
  } as const;
  const { stdout } = await promisify(execFile)("git", args, options).catch((error) => {
    throw new Failure(`git cannot show the work: ${messageOf(error)}`);
  });
  return { from, to, patch: stdout };
}

/** What would act on a terminal or hide code is spelled out, since a reader has to know that it is there. */
export function spelledOut(patch: Buffer): string {
  const spell = (char: string): string => `<U+${char.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}>`;
  return patch.toString().replace(/(?!\r\n)[^\P{Cc}\n\t]|\p{Bidi_Control}/gu, spell);
}
