// A scratch git repository in which versions of the kit are trees. The user's own repository is never touched.

import { existsSync, mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type Env, hostEnv, type Shell, shell } from "../shell.ts";

/** With nothing of the user's settings or of the time in it, one version of the kit is always one commit. */
const FIXED: Env = {
  GIT_CONFIG_GLOBAL: "/dev/null",
  GIT_CONFIG_NOSYSTEM: "1",
  XDG_CONFIG_HOME: "/dev/null",
  ...Object.fromEntries(
    ["AUTHOR", "COMMITTER"].flatMap((role) => [
      [`GIT_${role}_NAME`, "Nightcrew"],
      [`GIT_${role}_EMAIL`, "nightcrew@localhost"],
      [`GIT_${role}_DATE`, "2000-01-01T00:00:00Z"],
    ]),
  ),
};

export interface Merged {
  tree: string;
  /** Paths that could not be merged. */
  conflicts: string[];
}

export class Store implements Disposable {
  private readonly folder = mkdtempSync(join(tmpdir(), "nightcrew-kit-"));
  readonly sh: Shell = shell({ cwd: this.folder, env: { ...hostEnv(), ...FIXED, GIT_DIR: join(this.folder, "git") } });

  static async open(): Promise<Store> {
    const store = new Store();
    await store.sh`git init -q --bare --template= -b pristine`;
    return store;
  }

  newFolder(): string {
    return mkdtempSync(join(this.folder, "files-"));
  }

  /** A shell whose working tree is `folder`, with an empty index. */
  private in(folder: string): Shell {
    return this.sh.with({
      cwd: folder,
      env: { GIT_WORK_TREE: folder, GIT_INDEX_FILE: join(this.newFolder(), "index") },
    });
  }

  /** The tree of a folder's files, less those that it ignores and those that are left out. */
  read(folder: string, without: string[] = []): Promise<string> {
    return this.in(folder)`git add -A -- . ${without.map((path) => `:!${path}`)} && git write-tree`;
  }

  async write(tree: string, folder: string): Promise<void> {
    mkdirSync(folder, { recursive: true });
    await this.in(folder)`git read-tree ${tree} && git checkout-index -a`;
  }

  /** Touches only the files that differ, and none at all if one of them has changed since `from` was read. */
  async change(folder: string, from: string, to: string): Promise<void> {
    await this.in(folder)`git add -A && git read-tree -m -u ${from} ${to}`;
  }

  async save(tree: string, bundle: string): Promise<void> {
    await this.sh`git update-ref HEAD ${await this.commit(tree)} && git bundle create -q ${bundle} HEAD pristine`;
  }

  async load(bundle: string): Promise<string | undefined> {
    if (!existsSync(bundle)) return undefined;
    const { code, stdout } = await this.sh.try`git fetch -q ${bundle} pristine && git rev-parse ${"FETCH_HEAD^{tree}"}`;
    return code === 0 ? stdout.trim() : undefined;
  }

  /** The branches' names become the labels of the conflict markers. */
  async merge(base: string, yours: string, theirs: string): Promise<Merged> {
    const parent = ["-p", await this.commit(base)];
    await this.sh`git branch -f yours ${await this.commit(yours, parent)}`;
    await this.sh`git branch -f new-kit ${await this.commit(theirs, parent)}`;
    // A file of the user's own stays where they put it, even if the kit has moved the rest of that folder.
    const output = await this.sh`git -c merge.directoryRenames=false -c merge.conflictStyle=diff3 \
      merge-tree --write-tree --name-only --no-messages -z yours new-kit || [ $? = 1 ]`;
    const [tree = "", ...conflicts] = output.split("\0").filter(Boolean);
    return { tree, conflicts };
  }

  async changedPaths(from: string, to: string): Promise<string[]> {
    return (await this.sh`git diff-tree -r --name-only -z ${from} ${to}`).split("\0").filter(Boolean);
  }

  /** Empty if the tree has no such file. */
  async text(tree: string, path: string): Promise<string> {
    return (await this.sh.try`git cat-file blob ${`${tree}:${path}`}`).stdout;
  }

  private commit(tree: string, parent: string[] = []): Promise<string> {
    return this.sh`git commit-tree -m ${"The kit as it was shipped"} ${parent} ${tree}`;
  }

  [Symbol.dispose](): void {
    rmSync(this.folder, { recursive: true, force: true });
  }
}
