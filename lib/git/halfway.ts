// A git that is killed while it moves the checkout leaves some files new and the rest old. The new ones would pass for
// the user's own edits, and be committed with them.

import { existsSync, lstatSync, mkdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { Waiting } from "../failure.ts";
import { isAlive, SELF } from "../lock.ts";
import type { Shell } from "../shell.ts";
import { type Change, changes } from "./changes.ts";
import { scratchFolder } from "./merge.ts";
import type { Repo } from "./repo.ts";

interface Move {
  folder: string;
  from: string;
  to: string;
}

const notePath = ({ state }: Repo): string => join(state, "moving.json");
let underWay = 0;

/** What the shell writes before it starts git, and empties unless git is killed. That shell can outlive the kit. */
export function moveNote(repo: Repo, move: Move): Disposable & { path: string; text: string } {
  mkdirSync(repo.state, { recursive: true });
  underWay++;
  return { path: notePath(repo), text: JSON.stringify({ ...move, owner: SELF }), [Symbol.dispose]: () => underWay-- };
}

/** Puts back what a killed git wrote, but for the files that the user has changed since. */
export async function undoHalfMove(repo: Repo): Promise<void> {
  const text = existsSync(notePath(repo)) ? readFileSync(notePath(repo), "utf8") : "";
  if (!text.endsWith("}")) return;
  const move: Move & { owner: string } = JSON.parse(text);
  if (move.owner === SELF ? underWay > 0 : isAlive(move.owner)) return;

  const isKnown = existsSync(move.folder) && (await repo.objects.find(move.to)) && (await repo.objects.find(move.from));
  const sh = repo.sh.with({ cwd: move.folder });
  const written = isKnown ? await writtenByGit(repo, sh, move) : [];
  if (written.length > 0) {
    // A new file has to be in the index before git will remove it.
    const input = written.map(({ path }) => `${path}\0`).join("");
    const staged = await stage(sh, written);
    const { code, stderr } = staged.code
      ? staged
      : await sh.with({ input }).try`git restore -s HEAD -SW --pathspec-from-file=- --pathspec-file-nul`;
    if (code !== 0) {
      const lock = /'(.*\.lock)'/.exec(stderr)?.[1];
      const next = lock ? `if no git command is running, remove ${lock}` : stderr.split("\n", 1)[0];
      throw new Waiting(`git was killed while it updated ${move.folder}; ${next}`);
    }
  }
  rmSync(notePath(repo), { force: true });
}

function stage(sh: Shell, files: Change[]): ReturnType<Shell["try"]> {
  const entries = files.map(({ mode, object, path }) => `${mode} ${object}\t${path}\0`);
  return sh.with({ input: entries.join("") }).try`git update-index -z --index-info`;
}

async function writtenByGit(repo: Repo, sh: Shell, { folder, from, to }: Move): Promise<Change[]> {
  const paths = (listed: string): Set<string> => new Set(listed.split("\0"));
  const committed = paths(await sh`git diff-tree -r -z --name-only ${from} HEAD --`);
  const notOld = paths(await sh`git diff-index --cached -z --name-only ${from} --`);
  const notNew = paths(await sh`git diff-index --cached -z --name-only ${to} --`);
  const moving = (await changes(repo, from, to)).filter(
    ({ path }) => !committed.has(path) && !(notOld.has(path) && notNew.has(path)),
  );

  using scratch = scratchFolder(repo);
  const aside = sh.with({ env: { GIT_INDEX_FILE: join(scratch.path, "index") } });
  const { code } = await stage(aside, moving);
  if (code !== 0) throw new Waiting(`git was killed while it updated ${folder}, and cannot yet say how far it got`);
  const differing = paths(await aside`git update-index -q --refresh; git diff-files -z --name-only`);
  // Git removes a file, makes it empty, and then fills it. A path that a file of the user's is in the way of is not missing.
  const sizeOf = (path: string): number | undefined => {
    try {
      return lstatSync(join(folder, path), { throwIfNoEntry: false })?.size;
    } catch {
      return Infinity;
    }
  };
  return moving.filter(({ path, status }) =>
    status === "D" ? sizeOf(path) === undefined : !differing.has(path) || !sizeOf(path),
  );
}
