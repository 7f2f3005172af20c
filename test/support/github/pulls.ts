// Pull requests and their checks. Heads and merges are real commits in the bare repository.

import { type Hub, type Routes, refuse } from "./hub.ts";
import * as shapes from "./shapes.ts";

type Schemas = shapes.Schemas;

export function pullRoutes(hub: Hub): Routes {
  const tip = (branch: string): string | undefined => hub.commitOf(`refs/heads/${branch}`);
  const mergedTree = ({ base, sha }: shapes.Pull): string | undefined =>
    hub.git("merge-tree", "--write-tree", `refs/heads/${base}`, sha);
  /** The branches that take only a pull request that is up to date. */
  const strict = new Set<string | undefined>();
  const isBehind = ({ base, sha }: shapes.Pull): boolean =>
    strict.has(base) && hub.git("merge-base", sha, `refs/heads/${base}`) !== tip(base);
  const find = (number: number | string | undefined): [shapes.Issue, shapes.Pull] => {
    const issue = hub.issue(number);
    const pull = issue.pull ?? refuse();
    if (issue.state === "open") pull.sha = tip(pull.head) ?? pull.sha;
    return [issue, pull];
  };
  const show = (number: number | string | undefined): shapes.PullRequest => {
    const [issue, pull] = find(number);
    const mergeable = issue.state === "open" ? Boolean(mergedTree(pull)) : null;
    const shown = shapes.pull(issue, pull, tip(pull.base) ?? "", mergeable);
    return mergeable && isBehind(pull) ? { ...shown, mergeable_state: "behind" } : shown;
  };
  // A list does not say whether a pull request is merged or can be.
  const listed = ({ number }: shapes.Issue) => {
    const { merged, mergeable, mergeable_state, merged_by, ...rest } = show(number);
    return rest;
  };
  const byPerson = (login: string, body: string = "") => ({
    ...shapes.node("reviews", hub.nextId()),
    user: shapes.user(login),
    body,
    html_url: shapes.WEB,
    pull_request_url: shapes.API,
    author_association: "NONE" as const,
    _links: { self: { href: shapes.API }, html: { href: shapes.WEB }, pull_request: { href: shapes.API } },
  });

  return {
    "GET pulls": ({ query }) =>
      [...hub.issues.values()]
        .filter(({ state, pull }) => pull && [state, "all"].includes(query.get("state") ?? "open"))
        // GitHub ignores a head that lacks its owner.
        .filter(({ pull }) => !query.get("head")?.includes(":") || query.get("head") === `acme:${pull?.head}`)
        .filter(({ pull }) => pull?.base === (query.get("base") ?? pull?.base))
        .reverse()
        .map(listed),
    "POST pulls": ({ login, body: { title, body = "", base, head: typed, draft = false } }) => {
      const head = typed.replace(/^acme:/, "");
      const sha = (tip(base) && tip(head)) || refuse(422, "Validation Failed: head or base is invalid");
      if (!title || title.length > 256) refuse(422, "Validation Failed: title");
      if ([...hub.issues.values()].some(({ state, pull }) => state === "open" && pull?.head === head))
        refuse(422, `Validation Failed: A pull request already exists for acme:${head}.`);
      if (hub.git("merge-base", sha, `refs/heads/${base}`) === sha)
        refuse(422, `Validation Failed: No commits between ${base} and ${head}`);
      const pull = { head, base, draft, sha, reviews: [], comments: [] };
      return show(hub.open({ title, body, user: login, pull }).number);
    },
    "GET pulls/(\\d+)": ({ args }) => show(args[0]),
    "PATCH pulls/(\\d+)": ({ args, login, body }) => {
      const [issue, pull] = find(args[0]);
      hub.edit(issue, body, login);
      pull.base = body.base ?? pull.base;
      return show(args[0]);
    },
    "PUT branches/(.+)/protection": ({ args, body }) => {
      if (body.required_status_checks?.strict) strict.add(args[0]);
    },
    "PUT pulls/(\\d+)/merge": ({ args, login, body }): Schemas["pull-request-merge-result"] => {
      const [issue, pull] = find(args[0]);
      if (!hub.canPush(login)) refuse();
      if (body.sha && body.sha !== pull.sha) refuse(409, "Head branch was modified. Review and try the merge again.");
      if (isBehind(pull)) refuse(405, "Required status check is expected.");
      const tree =
        (issue.state === "open" && !pull.draft && mergedTree(pull)) || refuse(405, "Pull Request is not mergeable");
      const parents = ["-p", `refs/heads/${pull.base}`, ...(body.merge_method === "squash" ? [] : ["-p", pull.sha])];
      const title = body.commit_title ?? `Merge pull request #${issue.number} from acme/${pull.head}`;
      const message = `${title}\n\n${body.commit_message ?? issue.title}`;
      const sha = hub.git("commit-tree", ...parents, "-m", message, tree) ?? refuse(500, "commit-tree failed");
      hub.git("update-ref", `refs/heads/${pull.base}`, sha);
      pull.merge = { sha, by: login, at: hub.now() };
      hub.record(issue, "merged", login, { commit_id: sha });
      hub.edit(issue, { state: "closed" }, login);
      const closing = /\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):? +#(\d+)/gi;
      for (const [, number] of `${issue.body}\n${message}`.matchAll(closing))
        if (hub.issues.has(Number(number))) hub.edit(hub.issue(number), { state: "closed" }, login);
      return { sha, merged: true, message: "Pull Request successfully merged" };
    },
    "DELETE git/refs/(heads/.+)": ({ args }) => {
      if (!hub.commitOf(`refs/${args[0]}`)) refuse(422, "Reference does not exist");
      hub.git("update-ref", "-d", `refs/${args[0]}`);
    },

    "GET pulls/(\\d+)/reviews": ({ args }) => find(args[0])[1].reviews,
    "POST pulls/(\\d+)/reviews": ({ args, login, body: { body, event } }) => {
      const [issue, pull] = find(args[0]);
      issue.updatedAt = hub.now();
      const state = event === "APPROVE" ? "APPROVED" : event === "REQUEST_CHANGES" ? "CHANGES_REQUESTED" : "COMMENTED";
      pull.reviews.push({ ...byPerson(login, body), state, commit_id: pull.sha, submitted_at: issue.updatedAt });
      return pull.reviews.at(-1);
    },
    "GET pulls/(\\d+)/comments": ({ args }) => find(args[0])[1].comments,
    "POST pulls/(\\d+)/comments": ({ args, login, body: { body, path = "", line } }) => {
      const [issue, pull] = find(args[0]);
      issue.updatedAt = hub.now();
      pull.comments.push({
        ...byPerson(login, body),
        ...{ path, line, diff_hunk: "", commit_id: pull.sha, original_commit_id: pull.sha },
        ...{ pull_request_review_id: null, created_at: issue.updatedAt, updated_at: issue.updatedAt },
      });
      return pull.comments.at(-1);
    },
    ...checkRoutes(hub),
  };
}

function checkRoutes(hub: Hub): Routes {
  const runs: Schemas["check-run"][] = [];
  const statuses: (Schemas["simple-commit-status"] & { head_sha: string })[] = [];
  const logs = new Map<number, string>();
  const commit = (ref: string = ""): string =>
    ref === "*" ? ref : (hub.commitOf(ref) ?? refuse(422, "No commit found"));
  /** The latest of each name. */
  const latest = <T extends { head_sha: string }>(all: T[], sha: string, name: (item: T) => string): T[] => {
    const mine = all.filter(({ head_sha }) => head_sha === sha || head_sha === "*");
    return [...new Map(mine.map((item) => [name(item), { ...item, head_sha: sha }])).values()];
  };

  return {
    "POST check-runs": ({ body: { name = "test", head_sha, conclusion = null, status, output, log } }) => {
      const id = hub.nextId();
      if (log !== undefined) logs.set(id, log);
      const page = `${shapes.WEB}/actions/runs/1/job/${id}`;
      runs.push({
        ...shapes.node("check-runs", id),
        ...{ name, head_sha: commit(head_sha), conclusion, status: conclusion ? "completed" : (status ?? "queued") },
        ...{ started_at: hub.now(), completed_at: conclusion && hub.now(), html_url: page, details_url: page },
        ...{ external_id: null, check_suite: { id: 1 }, pull_requests: [] },
        output: { title: null, summary: null, text: null, annotations_count: 0, annotations_url: page, ...output },
        app: {
          ...{ id: 1, node_id: "app", slug: log === undefined ? "other-ci" : "github-actions", name: "CI" },
          ...{ owner: shapes.user("github"), description: null, external_url: page, html_url: page },
          ...{ created_at: hub.now(), updated_at: hub.now(), permissions: {}, events: [] },
        },
      });
      return runs.at(-1);
    },
    "GET commits/(.+)/check-runs": ({ args }) => {
      const check_runs = latest(runs, commit(args[0]), ({ name }) => name);
      return { total_count: check_runs.length, check_runs };
    },
    "POST statuses/(.+)": ({ args, body: { state, context = "default", description = null, target_url = null } }) => {
      const at = hub.now();
      statuses.push({
        ...shapes.node("statuses", hub.nextId()),
        ...{ head_sha: commit(args[0]), state, context, description, target_url },
        ...{ avatar_url: null, created_at: at, updated_at: at },
      });
      return statuses.at(-1);
    },
    "GET commits/(.+)/status": ({ args }): Omit<Schemas["combined-commit-status"], "repository"> => {
      const sha = commit(args[0]);
      const found = latest(statuses, sha, ({ context }) => context);
      const has = (...states: string[]): boolean => found.some(({ state }) => states.includes(state));
      const state = has("failure", "error") ? "failure" : has("pending") || found.length === 0 ? "pending" : "success";
      return { state, sha, statuses: found, total_count: found.length, commit_url: shapes.API, url: shapes.API };
    },
    "GET actions/jobs/(\\d+)/logs": ({ args }) =>
      logs.has(Number(args[0])) ? new URL(`http://fake/_/logs/${args[0]}`) : refuse(),
    "GET /_/logs/(\\d+)": ({ args }) => logs.get(Number(args[0])),
  };
}
