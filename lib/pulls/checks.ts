// What CI says of a commit. GitHub has two systems for that, check runs and statuses, and both are read.

import type { Red } from "../events.ts";
import { type GitHub, isForbidden } from "../github/client.ts";
import { Log, logPath } from "../log.ts";
import { plain } from "../terminal.ts";

interface Check {
  name: string;
  state: "green" | "skipped" | "pending" | "red";
  output: string;
  /** The id of its job, for a check of GitHub Actions. */
  job?: number;
}

/** Having no checks is not green, and nor is being unable to read them. */
export type Checks =
  { state: "green" } | { state: "pending" | "none" | "unreadable"; reason: string } | { state: "red"; failed: Check[] };

const MAX_LOGS = 3;
const MAX_LOG_BYTES = 20 * 1024 * 1024;
// A run that was cancelled, or that waits for approval, is nothing that an agent could repair.
const STATES: Record<string, Check["state"]> = {
  success: "green",
  neutral: "skipped",
  skipped: "skipped",
  failure: "red",
  error: "red",
  timed_out: "red",
  startup_failure: "red",
};

export async function checksOn(github: GitHub, ref: string): Promise<Checks> {
  let checks: Check[];
  try {
    checks = await readChecks(github, ref);
  } catch (error) {
    if (!isForbidden(error)) throw error;
    return { state: "unreadable", reason: "the token may not read its checks" };
  }
  const having = (state: Check["state"]): Check[] => checks.filter((check) => check.state === state);
  if (having("red").length > 0) return { state: "red", failed: having("red") };
  if (having("pending").length > 0) return { state: "pending", reason: "its checks have not finished" };
  return having("green").length > 0 ? { state: "green" } : { state: "none", reason: "no check has run on it" };
}

async function readChecks({ octokit, owner, repo }: GitHub, ref: string): Promise<Check[]> {
  const where = { owner, repo, ref, per_page: 100 };
  const [runs, { data: combined }] = await Promise.all([
    octokit.paginate(octokit.rest.checks.listForRef, where),
    octokit.rest.repos.getCombinedStatusForRef(where),
  ]);
  // The combined state also covers the statuses beyond this page.
  const statuses =
    combined.total_count > combined.statuses.length
      ? [{ context: "statuses", state: combined.state, description: "" }]
      : combined.statuses;
  return [
    ...runs.map(({ id, name, conclusion, output, app }) => ({
      name,
      state: STATES[conclusion ?? ""] ?? "pending",
      output: [output?.title, output?.summary, output?.text].filter(Boolean).join("\n"),
      job: (app?.slug ?? "github-actions") === "github-actions" ? id : undefined,
    })),
    ...statuses.map(({ context, state, description }) => ({
      name: context,
      state: STATES[state] ?? "pending",
      output: description ?? "",
    })),
  ];
}

/** The failed checks as a red gate, with their logs where GitHub has them. */
export async function asRed({ octokit, owner, repo }: GitHub, stateFolder: string, failed: Check[]): Promise<Red> {
  const names = failed.map(({ name }) => name).join(", ");
  using log = new Log(logPath(stateFolder, "ci"));
  log.section(`CI: ${names}`);
  for (const { name, output, job } of failed.slice(0, MAX_LOGS)) {
    const download =
      job && octokit.rest.actions.downloadJobLogsForWorkflowRun({ owner, repo, job_id: job }).catch(() => undefined);
    const text = String((download && (await download)?.data) || "").slice(-MAX_LOG_BYTES);
    log.write(plain(`${name} failed\n${output}\n${text.replace(/^\uFEFF?\d{4}-\S+Z /gm, "")}\n`));
  }
  log.saveExcerpt();
  return { gate: "CI", command: "the pull request's checks on GitHub", reason: `${names} failed`, log: log.path };
}
