// A fetch that a person asked for, from any remote. Their own git credentials may be all that there is.

import { isOnGitHub } from "../github/address.ts";
import { asLogin } from "./network.ts";
import type { Repo } from "./repo.ts";

/** It changes only the ref that `refspec` names. Resolves to git's reason, if it fails. */
export async function fetchRef(repo: Repo, remote: string, refspec: string): Promise<string | undefined> {
  const { FETCH_OPTIONS, gitHubLogin } = await import("../pulls/remote.ts");
  const { options, env } = (isOnGitHub(repo) && (await gitHubLogin(repo).catch(() => undefined))) || asLogin("");
  const { code, stderr } = await repo.sh.with({ env })
    .try`git ${options} fetch ${FETCH_OPTIONS} -- ${remote} ${refspec}`;
  return code === 0 ? undefined : stderr.trim().split("\n")[0] || `exit code ${code}`;
}
