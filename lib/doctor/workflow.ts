// Checks a GitHub Actions workflow that runs the kit against the settings. templates/github-actions.yml is one.

import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { agentsInUse } from "../agent/adapter.ts";
import { accessFor, accountsOf } from "../agent/credentials.ts";
import { loadConfig } from "../config/config.ts";
import { Failure } from "../failure.ts";
import type { Run } from "../run.ts";
import { yamlDocument } from "../yaml.ts";
import { type Check, each, type Finding, fail, need, warn } from "./check.ts";

type Values = Record<string, unknown>;
interface Scope {
  env?: Values;
  permissions?: Values | string;
  concurrency?: string | { group?: string; "cancel-in-progress"?: unknown };
}
interface Step extends Scope {
  run?: string;
  uses?: string;
  with?: Values;
}
interface Job extends Scope {
  if?: string;
  steps?: Step[];
  "timeout-minutes"?: number;
}

const FOLDER = ".github/workflows";
const WORKS = /\bagent-ci\b(?!.*MINUTES=0\s*$)/m;
/** Building the image comes out of MINUTES, but handing in the work comes after. */
const SPARE_MINUTES = 10;

export const workflow: Check = (known) => {
  const folder = join(known.root ?? known.folder, FOLDER);
  const names = (existsSync(folder) ? readdirSync(folder) : []).filter((name) => /\.ya?ml$/.test(name));
  const textOf = (name: string): string => readFileSync(join(folder, name), "utf8");
  return each(
    names.filter((name) => WORKS.test(textOf(name))),
    async (name) => {
      const document = yamlDocument(textOf(name));
      if (document.errors[0]) throw new Failure(`${name} is not valid YAML: ${document.errors[0].message}`);
      const file: Scope & { jobs?: Record<string, Job> } = document.toJS();
      const findings: Finding[] = [];
      for (const job of Object.values(file.jobs ?? {})) {
        const step = job.steps?.find(({ run }) => WORKS.test(run ?? ""));
        if (step)
          findings.push(...(await judge(need(known, "run"), { ...file, ...job }, step, { ...file.env, ...job.env })));
      }
      return findings.map(({ verdict, text }) => ({ verdict, text: `${name}: ${text}` }));
    },
  );
};

async function judge(run: Run, job: Job, step: Step, outer: Values): Promise<Finding[]> {
  const env = Object.fromEntries(Object.entries({ ...outer, ...step.env }).map(([key, value]) => [key, `${value}`]));
  // What an expression comes to is known only to GitHub.
  const literal = Object.entries(env).filter(([, value]) => !value.includes("${{"));
  const config = loadConfig(run.repo.root, Object.fromEntries(literal));
  const checkout = job.steps?.find(({ uses }) => uses?.startsWith("actions/checkout@"))?.with ?? {};
  const label = /label\.name *== *'((?:[^']|'')*)'/.exec(job.if ?? "")?.[1]?.replaceAll("''", "'");
  const minutes = Number(/MINUTES=([\d.]+)/.exec(step.run ?? "")?.[1] ?? 120);
  const { permissions, concurrency } = job;
  const granted = (name: string): unknown => (permissions === "write-all" ? "write" : Object(permissions)[name]);
  const unwritable = ["contents", "pull-requests", "issues"].filter((name) => granted(name) !== "write");
  const token = env.GH_TOKEN ?? env.GITHUB_TOKEN;
  const isBuiltIn = /github\.token|secrets\.GITHUB_TOKEN/.test(token ?? "");
  const agents = agentsInUse(run.repo.root, config);
  const accesses = await Promise.all(agents.map((agent) => accessFor(agent).catch(() => undefined)));
  const wanted = [...accesses.flatMap((access) => (access ? accountsOf(access) : [])), ...config.AGENT_ENV];
  const unset = [...new Set(wanted)].filter((name) => !(name in env));

  const findings = [
    config.AGENT_LAND !== "pr" && fail("a local landing is lost with the runner; add AGENT_LAND: pr to its env"),
    !token && fail("it gives the kit no token; add GH_TOKEN to the step's env"),
    `${checkout["fetch-depth"]}` !== "0" && fail("its clone is shallow; give the checkout fetch-depth: 0"),
    (!concurrency || Object(concurrency)["cancel-in-progress"] === true) &&
      fail("runs can overlap or cut each other short; give the job a concurrency group that cancels nothing"),
    isBuiltIn && unwritable.length > 0 && fail(`its permissions need write for ${unwritable.join(", ")}`),
    label !== undefined &&
      label.toLowerCase() !== config.AGENT_LABEL.toLowerCase() &&
      fail(`it starts on the label ${label}, but AGENT_LABEL is ${config.AGENT_LABEL}; make them the same`),
    Number(job["timeout-minutes"] ?? 360) < minutes + SPARE_MINUTES &&
      fail(
        `the job may be killed before agents hand in their work; set timeout-minutes to ${minutes + SPARE_MINUTES} or more`,
      ),
    `${checkout["persist-credentials"]}` !== "false" &&
      warn("git would push with the checkout's token; give the checkout persist-credentials: false"),
    unset.length > 0 && warn(`runs here use ${unset.join(", ")}, which its env lacks; add each from a secret`),
    isBuiltIn &&
      config.AGENT_SELF_MERGE === "checks" &&
      warn("without the secret NIGHTCREW_TOKEN, a pull request's CI waits for a person, and so does its merge"),
    run.tracker.files &&
      warn(
        "a runner's edits to ticket files are lost, so holds show only in its summary, and follow-ups in pull requests",
      ),
  ].filter((finding) => typeof finding === "object");
  const isSound = findings.every(({ verdict }) => verdict !== "FAIL");
  return isSound ? [{ verdict: "ok", text: "it agrees with the settings" }, ...findings] : findings;
}
