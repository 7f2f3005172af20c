// The tickets' branches, in one call to git.

import type { Repo } from "./repo.ts";

/** The commit of each branch under agent/, or only of those whose commits are all in `within`. */
export async function agentBranches(repo: Repo, within?: string): Promise<Map<string, string>> {
  const options = ["--format=%(refname:lstrip=2) %(objectname)", ...(within ? [`--merged=${within}`] : [])];
  const lines = (await repo.sh`git for-each-ref ${options} refs/heads/agent`).split("\n").filter(Boolean);
  return new Map(lines.map((line) => line.split(" ") as [string, string]));
}
