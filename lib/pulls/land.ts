// Landing through a pull request. The same lander gates the merge; what differs is how the base then moves.

import { messageOf } from "../failure.ts";
import type { Moved } from "../git/checkout.ts";
import { baseCommit, isAncestor, short } from "../git/repo.ts";
import { connect, fit, statusOf } from "../github/client.ts";
import { Lander, type Merged, type Outcome, type Ports } from "../landing/lander.ts";
import { type Gates, localPorts, withdrawn } from "../landing/local.ts";
import type { Job } from "../landing/stack.ts";
import type { Pull } from "../progress.ts";
import type { Run } from "../run.ts";
import { say } from "../terminal.ts";
import { landings } from "../tickets.ts";
import { checksOn } from "./checks.ts";
import { isObjectedTo, requestOn } from "./feedback.ts";
import { endTurn, mergeInTurn } from "./log-turn.ts";
import { checkDailyCap, findUnrecorded, HELD_LABEL, type PullJob, publish } from "./publish.ts";
import { fetchBase } from "./remote.ts";
import { readPull, TAKEOVER_LABEL, tidyUp } from "./tend.ts";

export function pullLander(run: Run, gates: Gates, gateBase: Gates): Pick<Lander<Job>, "land"> {
  const { repo, config, journal } = run;
  const ports: Ports<PullJob> = {
    ...localPorts(run, gates, gateBase),
    // GitHub merges one at a time, and each merge has to be of a gated tree.
    batchSize: 1,

    async begin() {
      const base = await fetchBase(repo);
      const landedIn = await landings(run, base);
      const merge = async (job: PullJob, onto: string): Promise<Merged | Outcome> => {
        const commit = landedIn(job.ticket);
        if (commit) return { kind: "landed", commit };
        return (await overtaken(job)) ?? mergeInTurn(job, onto, landedIn);
      };
      return { base, merge };
    },

    async move(base, merged, [job]) {
      if (!job) return (await baseCommit(repo)) === base ? "moved" : "stale";
      if (await overtaken(job)) return "stale";
      if (run.dryRun) return "moved";
      const pull = await publish(job, base, merged, []);
      endTurn(job);
      job.tip = pull.head;
      const wait = await reasonToWait(job, pull);
      return wait ? { refused: `${pull.url}: ${wait}` } : mergePull(job, pull, base, merged, gateBase);
    },
  };
  const merging = new Lander(ports);

  return {
    async land(job: PullJob): Promise<Outcome> {
      const { ticket, byHand } = job;
      await findUnrecorded(job);
      const { pull } = journal.progress(ticket);
      checkDailyCap(job);

      // Work that will only be published need not stand in line.
      const mayMerge = byHand || config.AGENT_SELF_MERGE === "gates" || pull?.head === job.tip;
      let outcome = await (mayMerge ? merging : new Lander(ports)).land(job).finally(() => endTurn(job));
      if (run.dryRun) return outcome;
      if (outcome.kind === "held") outcome = (await overtaken(job)) ?? outcome;
      if (outcome.kind === "held") {
        const { url } = await publish(
          job,
          await repo.sh`git rev-parse ${`${outcome.commit}^`}`,
          outcome.commit,
          outcome.reasons,
        );
        return { ...outcome, reasons: [url, ...outcome.reasons] };
      }
      if (outcome.kind !== "landed") return outcome;
      await tidyUp(run, ticket, job.tip);
      return { kind: "landed", commit: job.mergeCommit ?? outcome.commit };
    },
  };
}

/** What a person has done that ends this landing. Gates take minutes, and `make land` may come days after the last look. */
async function overtaken(job: Job): Promise<Outcome | undefined> {
  const { run, ticket, byHand } = job;
  const { pull } = run.journal.progress(ticket);
  if (pull) {
    const { data, mergeCommit, isTaken } = await readPull(run, pull.number);
    if (mergeCommit) {
      await fetchBase(run.repo);
      job.tip = pull.head;
      return { kind: "landed", commit: mergeCommit };
    }
    if (isTaken && !byHand) return { kind: "waiting", reason: `a person has taken over ${pull.url}` };
    if (data.state === "closed") run.journal.append({ type: "pull", ticket: ticket.id, state: "closed" });
  }
  const reason = await withdrawn(job);
  return reason ? { kind: "waiting", reason } : undefined;
}

async function reasonToWait({ run, ticket, byHand }: Job, { number, head, heard }: Pull): Promise<string | undefined> {
  const mode = run.config.AGENT_SELF_MERGE;
  if (!byHand) run.journal.append({ type: "pull", ticket: ticket.id, state: "open" });
  const { data, labels } = await readPull(run, number);
  if (data.base.ref !== run.repo.base) return `it was turned towards ${data.base.ref}`;
  if (byHand) return undefined;
  if (mode === "never") return "it waits for a person to merge it";
  const github = await connect(run.repo);
  const label = labels.find((name) => name === HELD_LABEL || name === TAKEOVER_LABEL);
  if (label) return `it is labelled ${label}`;
  if ((await requestOn(github, number, labels, heard)) || (await isObjectedTo(github, number)))
    return "a change was asked for";
  const checks = mode === "checks" ? await checksOn(github, head) : undefined;
  if (checks && checks.state !== "green") return checks.state === "red" ? "its checks are red" : checks.reason;
}

/** GitHub's merge call pins the head and not the base. So the base is looked at just before, and the tree just after. */
async function mergePull(
  job: PullJob,
  { number, head, url }: Pull,
  base: string,
  merged: string,
  gateBase: Gates,
): Promise<Moved> {
  const { run, ticket } = job;
  const { sh } = run.repo;
  const { octokit, owner, repo } = await connect(run.repo);
  const [parents = "", subject, body = ""] = (await sh`git log -1 --format=%P%x00%s%x00%b ${merged} --`).split("\0");
  if ((await fetchBase(run.repo)) !== base) return "stale";
  try {
    const texts = { commit_title: `${subject} (#${number})`, commit_message: fit(body) };
    const { data } = await octokit.rest.pulls.merge({
      owner,
      repo,
      pull_number: number,
      sha: head,
      merge_method: parents.includes(" ") ? "merge" : "squash",
      ...texts,
    });
    job.mergeCommit = data.sha;
  } catch (error) {
    // The merge may have gone through with its reply lost. The next look at the base then finds it.
    if ((await fetchBase(run.repo)) !== base) return "stale";
    const isBehind = statusOf(error) === 405 && (await readPull(run, number)).data.mergeable_state === "behind";
    if (isBehind && !(await isAncestor(run.repo, base, head))) {
      await publish(job, base, merged, [], { catchUp: true });
      return { refused: `${url}: it had to be brought up to date with ${run.repo.base}, and its checks run again` };
    }
    // 405 is a rule such as a required review, which only time will satisfy.
    const looks = statusOf(error) === 405 ? 20 : 1;
    run.journal.append({
      type: "pull",
      ticket: ticket.id,
      state: "open",
      retryAt: Date.now() + looks * run.config.AGENT_IDLE_SLEEP * 1000,
    });
    return { refused: `GitHub will not merge ${url}: ${messageOf(error)}` };
  }

  await fetchBase(run.repo);
  const [expected, actual] = (await sh`git rev-parse ${`${merged}^{tree}`} ${`${job.mergeCommit}^{tree}`}`).split("\n");
  if (expected !== actual) {
    say(`${run.repo.base} moved during the merge, so ${short(job.mergeCommit)} is gated now`, ticket);
    await gateBase(run.whole, job.mergeCommit);
  }
  return "moved";
}
