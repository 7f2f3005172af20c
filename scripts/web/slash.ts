// Turns what was typed in the box into the arguments of make agent-task.

import { Failure } from "../../lib/failure.ts";
import type { Repo } from "../../lib/git/repo.ts";
import { addressOf } from "../../lib/github/address.ts";
import { Linear } from "../../lib/trackers/linear/client.ts";
import { byIds } from "../../lib/trackers/linear/lookup.ts";
import { type Brief, QUERIES } from "../../lib/trackers/linear/queries.ts";
import { gitHubName, linearName } from "../../lib/trackers/names.ts";

const USAGE = "/gh-issue <number or URL>, /linear <key or URL>, or /branch <name> <what to do>";

export async function taskFrom(repo: Repo, typed: string): Promise<{ TEXT: string; BRANCH?: string }> {
  // A task may well begin with a path, such as /api/cart.
  const [, name, first = "", rest = ""] = /^\/([a-z-]+)(?:\s+(\S+)\s*(.*))?$/is.exec(typed.trim()) ?? [];
  const asked = (address: string) => ({ TEXT: `${address} ${rest}`.trim() });
  switch (name?.toLowerCase()) {
    case undefined:
      return { TEXT: typed };
    case "branch":
      if (!rest) throw new Failure("say what to do there: /branch <name> <what to do>");
      return { BRANCH: first, TEXT: rest };
    case "gh-issue": {
      const [number, issue] = [/^#?(\d+)$/.exec(first)?.[1], gitHubName(first)];
      if (!number && !issue) throw new Failure("give an issue's number or address: /gh-issue 12");
      if (issue?.host) return asked(first);
      const where = { ...addressOf(repo), ...(issue && { owner: issue.owner, repo: issue.repo }) };
      return asked(`https://${where.host}/${where.owner}/${where.repo}/issues/${number ?? issue?.number}`);
    }
    case "linear": {
      const issue = linearName(first);
      if (!issue) throw new Failure("give an issue's key or address: /linear ENG-12");
      if (issue.workspace) return asked(first);
      const [found] = await byIds<Brief>(new Linear(), QUERIES.briefs, [issue.id]);
      if (!found) throw new Failure(`Linear has no ${issue.id}, or LINEAR_API_KEY cannot see it`);
      return asked(found.url);
    }
    default:
      throw new Failure(`there is no command /${name}; type ${USAGE}, or begin a task with another word`);
  }
}
