// Checks of the repository, its settings and its accounts. They call what a run calls, so the two cannot disagree.

import { agentsInUse } from "../agent/adapter.ts";
import { capabilitiesOf } from "../agent/capabilities.ts";
import { accessFor, describeBilling } from "../agent/credentials.ts";
import { projectRules } from "../agent/prompt.ts";
import { loadConfig } from "../config/config.ts";
import { KIT_IDENTITY, signs, userCommit } from "../git/merge.ts";
import { baseCommit, findRoot, short } from "../git/repo.ts";
import { checkSupported } from "../git/supported.ts";
import { requireGates } from "../preflight.ts";
import { openRun } from "../run.ts";
import { count, some } from "../terminal.ts";
import { chooseTracker } from "../trackers/choose.ts";
import { type Check, each, type Finding, need, warn } from "./check.ts";

export const repository: Check = async (known) => {
  known.root = (await findRoot(known.folder)).root;
  return known.root;
};

export const settings: Check = (known) => {
  known.config = loadConfig(known.root ?? known.folder, process.env);
  return "every key and value is valid";
};

export const gates: Check = (known) => {
  const config = need(known, "config");
  requireGates(known.root ?? known.folder, config);
  return `${config.gates.map(({ name }) => name).join(", ")} (make gates runs them)`;
};

export const base: Check = async (known) => {
  const root = need(known, "root");
  need(known, "config");
  // A tracker that is set up wrongly has a check of its own, and must not keep the others from running.
  known.run = await openRun(root).catch(() =>
    openRun(root, { env: { ...process.env, AGENT_TRACKER: "files", AGENT_TICKETS: "" } }),
  );
  const { repo } = known.run;
  const commit = await (repo.fetchBase?.() ?? baseCommit(repo));
  await checkSupported(repo, commit);
  return `${repo.base}, at ${short(commit)}`;
};

/** Makes a commit as a landing would, and leaves it on no branch. */
export const commits: Check = async (known) => {
  const { repo } = need(known, "run");
  const commit = await userCommit(
    repo,
    await repo.sh`git hash-object -w -t tree /dev/null`,
    [],
    "A test of identity and signing",
  );
  const who = await repo.sh`git log -1 ${"--format=%cn <%ce>"} ${commit} --`;
  const text = `${signs(repo) ? "signed" : "made"} as ${who}`;
  if (!who.includes(`<${KIT_IDENTITY.GIT_COMMITTER_EMAIL}>`)) return text;
  return warn(`${text}; for your own name, run: git config --global user.name <name>, and the same for user.email`);
};

export const agentFiles: Check = (known) => {
  const run = need(known, "run");
  const { AGENT_RULES, AGENT_MCP, AGENT_SKILLS, AGENT_HOOKS } = run.config;
  projectRules(run);
  capabilitiesOf(run);
  const files = [AGENT_RULES, AGENT_MCP, AGENT_SKILLS, AGENT_HOOKS].flat().filter(Boolean);
  return files.length > 0 ? some(files) : [];
};

export const tracker: Check = async (known) => {
  const run = need(known, "run");
  const config = need(known, "config");
  const isStandIn = (["AGENT_TRACKER", "AGENT_TICKETS"] as const).some((key) => run.config[key] !== config[key]);
  const { name, hint, list } = isStandIn ? await chooseTracker(run.repo, config) : run.tracker;
  const { tickets, problems } = await list();
  const queued = tickets.filter(({ status }) => status === "queued").length;
  const text = `${name}, with ${count(queued, "ticket")} queued${queued ? "" : `. ${hint}`}`;
  const unread = problems.slice(0, 5).map(({ file, message }): Finding => warn(`${file}: ${message}`));
  return [{ verdict: "ok", text }, ...unread];
};

/** Fetching the base proves nothing of the token, which only the API needs. */
export const pullRequests: Check = async (known) => {
  if (known.config?.AGENT_LAND !== "pr") return [];
  const { connect } = await import("../github/client.ts");
  const { octokit, owner, repo } = await connect(need(known, "run").repo);
  await octokit.rest.pulls.list({ owner, repo, per_page: 1 });
  return `the token can read those of ${owner}/${repo}`;
};

export const credentials: Check = async (known) => {
  const findings = await each(
    agentsInUse(known.root ?? known.folder, need(known, "config")),
    async (agent) => `${agent.adapter.name} ${describeBilling(await accessFor(agent))}`,
  );
  return [...new Map(findings.map((finding) => [finding.text, finding])).values()];
};
