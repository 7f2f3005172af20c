// The improver's proposals: one numbered JSON file each, in the state folder.

import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import writeFileAtomic from "write-file-atomic";
import { Failure } from "../../lib/failure.ts";
import { scratchFolder } from "../../lib/git/merge.ts";
import type { Repo } from "../../lib/git/repo.ts";
import type { Run } from "../../lib/run.ts";

export interface Edit {
  /** From the kit's folder. */
  file: string;
  before: string;
  after: string;
  diff: string;
}

/** An edit to a prompt, or a suggestion, which is only ever shown. */
export interface Proposal {
  number: number;
  title: string;
  evidence: string;
  edit?: Edit;
  suggestion?: { kind: string; text: string };
  status: "open" | "accepted" | "dropped";
  /** Why it did not land. */
  note?: string;
}

const folderOf = (repo: Repo): string => join(repo.state, "improvements");

/** One command at a time numbers, accepts or drops them. */
export function lockProposals({ locks }: Run): Disposable {
  const lock = locks.take("proposals");
  if (!lock) throw new Failure("the improver is at work in another command; wait for it to end");
  return lock;
}

export function readProposals(repo: Repo): Proposal[] {
  mkdirSync(folderOf(repo), { recursive: true });
  const paths = readdirSync(folderOf(repo))
    .filter((name) => /^\d+\.json$/.test(name))
    .map((name) => join(folderOf(repo), name));
  const read = (path: string): Proposal => {
    try {
      return JSON.parse(readFileSync(path, "utf8"));
    } catch {
      throw new Failure(`${path} cannot be read as a proposal; delete it`);
    }
  };
  return paths.map(read).sort((a, b) => a.number - b.number);
}

export function saveProposal(repo: Repo, proposal: Proposal): Proposal {
  writeFileAtomic.sync(join(folderOf(repo), `${proposal.number}.json`), JSON.stringify(proposal, null, 2));
  return proposal;
}

export function openProposal(repo: Repo, typed: string): Proposal {
  const found = readProposals(repo).find(({ number }) => String(number) === typed.trim());
  if (!found) throw new Failure(`there is no proposal ${typed}; see make agent-improve LIST=1`);
  if (found.status !== "open") throw new Failure(`proposal ${found.number} was already ${found.status}`);
  return found;
}

export function isStale({ edit }: Proposal, prompts: Map<string, string>): boolean {
  return edit !== undefined && prompts.get(edit.file) !== edit.before;
}

export async function diffOf(repo: Repo, { file, before, after }: Omit<Edit, "diff">): Promise<string> {
  using folder = scratchFolder(repo);
  for (const [side, text] of Object.entries({ a: before, b: after })) {
    mkdirSync(dirname(join(folder.path, side, file)), { recursive: true });
    writeFileSync(join(folder.path, side, file), text);
  }
  const { stdout } = await repo.sh.with({ cwd: folder.path })
    .try`git diff --no-index --no-ext-diff --no-textconv --no-color --no-prefix --text ${`a/${file}`} ${`b/${file}`}`;
  if (!stdout) throw new Failure(`git cannot make a diff of ${file}`);
  return stdout.slice(stdout.indexOf("--- "));
}
