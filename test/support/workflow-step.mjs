// Runs one `run:` step of templates/github-actions.yml as a runner would, in the current folder.
// The argument is the start of its name. OVERRIDE holds JSON, with variables to put in place of the workflow's.

import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { parse } from "yaml";

const EXPRESSIONS = {
  "secrets.NIGHTCREW_TOKEN || github.token": "token-github-actions[bot]",
  "secrets.ANTHROPIC_API_KEY": "made-up-key-0123",
};

const job = parse(readFileSync(new URL("../../templates/github-actions.yml", import.meta.url), "utf8")).jobs.work;
const step = job.steps.find(({ name }) => name?.startsWith(process.argv[2]));
const env = Object.entries({ ...job.env, ...step.env }).map(([name, value]) => [
  name,
  value.replace(/\$\{\{ (.*) \}\}/, (_, expression) => EXPRESSIONS[expression]),
]);
const { GH_TOKEN: _, OVERRIDE = "{}", ...inherited } = process.env;
const options = { stdio: "inherit", env: { ...inherited, ...Object.fromEntries(env), ...JSON.parse(OVERRIDE) } };
process.exitCode = spawnSync("bash", ["-e", "-c", step.run], options).status ?? 1;
