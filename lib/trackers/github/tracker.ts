// The tracker for a repository's issues on GitHub.

import pLimit from "p-limit";
import type { Config } from "../../config/config.ts";
import type { Repo } from "../../git/repo.ts";
import type { Tracker } from "../ticket.ts";

export function gitHubTracker(repo: Repo, config: Config): Tracker {
  // Some commands never look at a ticket. They need no token, and do not wait for Octokit to load.
  let opened: ReturnType<typeof open> | undefined;
  const parts = (): ReturnType<typeof open> => {
    opened ??= open(repo, config);
    return opened;
  };
  // A comment or a follow-up is looked for and then made, so two at once would make two.
  const inTurn = pLimit(1);

  return {
    name: "github",
    hint: `Add the label ${config.AGENT_LABEL} to an issue on GitHub; make agent-labels creates it.`,
    list: async () => (await parts()).reader.list(),
    read: async (id) => (await (await parts()).reader.read(id))?.ticket,
    survey: async (which) => (await import("./survey.ts")).survey((await parts()).github, config, which),
    update: ({ id }, status, note) => inTurn(async () => (await parts()).writer.update(id, status, note)),
    propose: (title, body, { id }, criteria) =>
      inTurn(async () => (await parts()).writer.propose(title, body, id, criteria)),
    isPublic: async () => (await import("../../github/client.ts")).isPublic((await parts()).github),
    progress: (...args) => inTurn(async () => (await parts()).writer.progress(...args)),
    heartbeat: config.AGENT_STATUS_ISSUE ? async (state) => (await parts()).heartbeat(state) : undefined,
  };
}

async function open(repo: Repo, config: Config) {
  const [{ connect }, { Comments }, { Historian }, { Reader }, { Writer }, { statusIssue }] = await Promise.all([
    import("../../github/client.ts"),
    import("./comments.ts"),
    import("./history.ts"),
    import("./reader.ts"),
    import("./writer.ts"),
    import("./status.ts"),
  ]);
  const github = await connect(repo);
  const comments = new Comments(github);
  const reader = new Reader(github, new Historian(github, comments, config.AGENT_LABEL), config);
  const writer = new Writer(github, reader, comments, config);
  return { github, reader, writer, heartbeat: statusIssue(github, comments, config) };
}
