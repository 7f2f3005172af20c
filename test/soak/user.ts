// The person who keeps working in the repository, and what they expect to find there afterwards.

import { rmSync } from "node:fs";
import { join } from "node:path";
import { type Scene, until } from "./scene.ts";

/** Everything of theirs that is not committed. */
const WORK = `git status --porcelain -- . ':!tickets'; git diff -- user; git diff --cached; git stash list -p
  git branch --show-current; cat user/untracked .env`;

export class User {
  branch = "main";
  /** Each commit's branch, by the name of its one file. */
  readonly commits = new Map<string, string>();
  /** The lines that they added to each ticket. */
  readonly edits: { id: string; line: string }[] = [];
  /** The tickets that their `make land` landed, which need no review. */
  readonly landed = new Set<string>();
  private atStart = "";
  private serial = 0;

  constructor(private readonly scene: Scene) {}

  async begin(): Promise<void> {
    await this.scene.sh(
      `echo "$1-stash" >user/edited && git stash -q && echo edited >user/edited
      echo staged >user/staged && git add user/staged && echo untracked >user/untracked`,
      this.scene.canary,
    );
    this.atStart = await this.scene.sh(WORK);
  }

  /** The lines of their uncommitted work that have come or gone. */
  async changes(): Promise<string[]> {
    const before = this.atStart.replace(/^main$/m, this.branch).split("\n");
    const now = (await this.scene.sh(`${WORK} || true`)).split("\n");
    return [...now.filter((line) => !before.includes(line)), ...before.filter((line) => !now.includes(line))];
  }

  /** Git refuses while another git has the index, and a person then tries again. */
  private insist(script: string, ...args: string[]): Promise<boolean> {
    return until(() => this.scene.ok(script, ...args), 5);
  }

  async commit(): Promise<boolean> {
    const file = `user/${++this.serial}`;
    this.scene.write(file, file);
    const isDone = await this.insist('git add "$1" && git commit -qm "Write $1" -- "$1"', file);
    if (isDone) this.commits.set(file, this.branch);
    else rmSync(join(this.scene.root, file));
    return isDone;
  }

  async commitTicket(id: string): Promise<void> {
    if (this.branch === "main")
      await this.insist('git add "$1" && git commit -qm "Add a ticket" -- "$1"', `tickets/${id}-work.md`);
  }

  async switchBranch(): Promise<boolean> {
    const to = this.branch === "main" ? `topic-${++this.serial}` : "main";
    const isDone = await this.scene.ok(`git switch -q ${to === "main" ? "" : "-c"} "$1"`, to);
    if (isDone) this.branch = to;
    return isDone;
  }

  /** Stops at its first line. It rewrites their last commit, which sandboxes may have begun from, if that is the tip. */
  async beginRebase(branch: string): Promise<boolean> {
    const isBegun = await this.scene.ok(
      `onto=$1; ! git log -1 --format=%s "$1" | grep -q '^Write user/' || onto=$1^
      GIT_SEQUENCE_EDITOR='sed -i 1ibreak' git rebase -q -i --autostash --force-rebase "$onto" "$1"`,
      branch,
    );
    if (isBegun) this.branch = branch;
    else await this.endRebase();
    return isBegun;
  }

  async endRebase(): Promise<boolean> {
    const isDone = await this.scene.ok("GIT_EDITOR=true GIT_COMMITTER_NAME=Rebaser git rebase --continue");
    if (!isDone) this.scene.note("the user gives up their rebase");
    await this.insist("[ ! -d .git/rebase-merge ] || git rebase --abort");
    this.branch = await this.scene.sh("git branch --show-current");
    // An autostash comes back unstaged.
    await this.insist("git add user/staged");
    return isDone;
  }
}
