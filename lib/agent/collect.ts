// Takes a pass's commits and report out of its sandbox, and records what came of it. Recovery after a crash ends here too.

import { basename } from "node:path";
import { isWriter } from "../config/schema.ts";
import { digest } from "../digest.ts";
import { checkDisks, isNearlyFull } from "../disk.ts";
import type { Pass, Report, Started } from "../events.ts";
import { MAX_BUNDLE_BYTES, Refused } from "../git/bundle.ts";
import { mustMoveBranch } from "../git/checkout.ts";
import { workOn } from "../git/merge.ts";
import { isAncestor, short, treeOf } from "../git/repo.ts";
import type { Run } from "../run.ts";
import { exportWork } from "../sandboxes/export.ts";
import { inside, type Sandbox } from "../sandboxes/sandbox.ts";
import { say } from "../terminal.ts";
import { branchOf } from "../trackers/ticket.ts";
import { MAX_REPORT_BYTES, readReport } from "./report.ts";

export interface Ending {
  /** Stopped from outside, or by its provider. */
  interrupted: boolean;
  /** How it ended, if not with exit code 0. */
  problem?: string;
  /** What interrupted it, if that is for the ticket's author to put right. */
  ticketFault?: string;
  /** What the provider answered, if it failed on its side. */
  outage?: string;
}

type Result = Partial<Pass> & Pick<Pass, "outcome">;

/** Its name is new to each pass, so that nothing left by the branch's setup can pose as the report. */
export function passFolder(sandbox: Sandbox, started: Started): string {
  return `${sandbox.root}/pass/${digest(basename(started.log), 8)}`;
}

export async function collect(run: Run, sandbox: Sandbox, started: Started, ending: Ending): Promise<Pass> {
  if (await hasFilledDisk(run, sandbox, passFolder(sandbox, started))) {
    sandbox.precious = false;
    await sandbox.remove();
    return record(run, started, {
      outcome: "failed",
      summary: "the agent filled the disk, so its sandbox was removed",
    });
  }
  const json = await sandbox.read(`${passFolder(sandbox, started)}/report.json`, MAX_REPORT_BYTES + 1);
  const { report, problem } = readReport(json);
  if (problem) say(`${started.step}: ${problem}, so it counts as none`, { id: started.ticket });
  const interrupted = ending.interrupted && !report;
  const result = isWriter(started.step)
    ? await work(run, sandbox, started, report, { ...ending, interrupted })
    : verdict(report, interrupted, ending);
  const outage = result.outcome === "interrupted" ? ending.outage : undefined;
  const pass = record(run, started, { ...report, ...result, ...(outage && { outage }) });
  sandbox.precious = false;
  return pass;
}

/** If something else has, the pass stays open until there is room, and an agent that failed for the lack of it is not blamed. */
async function hasFilledDisk({ repo }: Run, sandbox: Sandbox, folder: string): Promise<boolean> {
  const disks = [repo.gitDir, sandbox.backend.home ?? repo.gitDir];
  if (!disks.some(isNearlyFull)) return false;
  const args = [`${folder}/prompt.md`, String(MAX_BUNDLE_BYTES)];
  const written = Number(await sandbox.sh(inside("make-room"), { args }));
  if (written === MAX_BUNDLE_BYTES && disks.some(isNearlyFull)) return true;
  checkDisks(...disks);
  return false;
}

export function record(run: Run, { ticket, step, commit }: Started, result: Result & Partial<Report>): Pass {
  const { status: _, ...rest } = result;
  const pass: Pass = {
    type: "pass",
    ticket,
    step,
    commit,
    summary: "",
    issues: [],
    changelog: [],
    followups: [],
    ...rest,
  };
  run.journal.append(pass);
  const outcome = step === "review" && pass.outcome === "done" ? "approved" : pass.outcome;
  const detail = pass.outcome === "changes" ? pass.issues.join("; ") : pass.summary;
  say(`${step} ${outcome}${detail && `: ${detail.slice(0, 200)}`}`, { id: ticket });
  return pass;
}

function verdict(report: Report | undefined, interrupted: boolean, { problem }: Ending): Result {
  if (interrupted) return { outcome: "interrupted" };
  if (!report)
    return {
      outcome: "invalid",
      summary: `the agent ${problem ?? "ended"} with no valid report`,
      crashed: Boolean(problem),
    };
  const unexplained = report.status === "changes" && report.issues.length === 0;
  return {
    outcome: report.status,
    issues: unexplained ? [report.summary || "The reviewer asked for changes, and named none."] : report.issues,
  };
}

/** A writer is judged by what its branch holds beyond the base, and not by its exit code or by what this pass added. */
async function work(
  run: Run,
  sandbox: Sandbox,
  started: Started,
  report: Report | undefined,
  ending: Ending,
): Promise<Result> {
  const { repo } = run;
  const branch = branchOf({ id: started.ticket });
  const failed = (summary: string): Result => ({ outcome: "failed", summary });
  try {
    const before = await workOn(repo, started.commit, started.base, run.journal.progress({ id: started.ticket }).fork);
    const commit = await exportWork(sandbox, repo, branch, [started.commit, started.base]);
    const hasDropped = before.stranded && (await isAncestor(repo, before.fork, commit));
    const caughtUp = !hasDropped && (await isAncestor(repo, started.base, commit));
    const keptHistory = caughtUp || (await isAncestor(repo, before.fork, commit));
    // While the user has the branch checked out, or git has it locked, the pass stays open with its sandbox.
    if (!keptHistory || !(await mustMoveBranch(repo, branch, started.commit, commit))) {
      const aside = `${branch}-${short(commit)}`;
      await repo.sh`git update-ref ${`refs/heads/${aside}`} ${commit}`;
      return failed(
        `${keptHistory ? `you changed ${branch} during the pass` : "the agent rewrote the base's history"}; its work is on ${aside}`,
      );
    }

    const at = { commit, fork: caughtUp ? started.base : before.fork };
    if (ending.interrupted && ending.ticketFault) return { ...at, ...failed(ending.ticketFault) };
    if (ending.interrupted) return { ...at, outcome: "interrupted" };
    if (report?.status === "blocked") return { ...at, outcome: "blocked" };
    if ((await treeOf(repo, at.fork)) === (await treeOf(repo, commit))) {
      const said = [
        ending.problem && `it ${ending.problem}`,
        report?.summary && `it says: ${report.summary}`,
        `see ${started.log}`,
      ];
      return {
        ...at,
        ...failed(["the agent changed nothing", ...said].filter(Boolean).join("; ")),
        crashed: Boolean(ending.problem) && !report,
      };
    }
    if (started.step === "resolve" && !caughtUp)
      return { ...at, outcome: "invalid", summary: "the conflict is still there" };
    const issues = [
      ...(report?.issues ?? []),
      ...(started.step === "resolve" ? await markersLeft(run, started, commit) : []),
    ];
    return { ...at, issues, outcome: issues.length > 0 ? "changes" : "done" };
  } catch (error) {
    if (!(error instanceof Refused)) throw error;
    return failed(`the agent's work was not taken: ${error.message}`);
  }
}

async function markersLeft({ repo, journal }: Run, started: Started, commit: string): Promise<string[]> {
  const files = journal.progress({ id: started.ticket }).conflicts.slice(0, 500);
  const marker = `^>{7} (${started.base}|[0-9a-f]{7,} \\()`;
  const { stdout } = await repo.sh.try`git grep -lzE ${marker} ${commit} -- ${files}`;
  return stdout
    .split("\0")
    .filter(Boolean)
    .map((found) => `${found.slice(commit.length + 1)} still has conflict markers.`);
}
