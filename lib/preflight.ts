// Everything that can be known to be wrong before an agent is paid.

import { adaptersInUse } from "./agent/adapter.ts";
import { routesFor } from "./agent/credentials.ts";
import { projectRules } from "./agent/prompt.ts";
import { Failure } from "./failure.ts";
import { baseCommit } from "./git/repo.ts";
import { checkSigning, checkSupported } from "./git/supported.ts";
import type { Run } from "./run.ts";
import { say } from "./terminal.ts";

export async function checkGates({ repo, config }: Run): Promise<void> {
  const base = await baseCommit(repo);
  if (config.gates.length === 0)
    throw new Failure(`there are no gates; add a line such as GATE_TEST=npm test to ${repo.root}/agent.config`);
  await checkSupported(repo, base);
}

export async function checkAgents(run: Run): Promise<void> {
  const { repo, config } = run;
  await checkGates(run);
  await checkSigning(repo, await baseCommit(repo));
  projectRules(run);
  const adapters = adaptersInUse(repo.root, config);
  const routes = (await Promise.all(adapters.map(routesFor))).flat();
  const billed = [...new Set(routes.map(({ billed, upstream }) => `${billed} at ${upstream.host}`))];
  say(
    `${adapters.map(({ name }) => name).join(" and ")} on ${repo.base}; ${billed.length > 0 ? `billed to ${billed.join(" and ")}` : "no model key is in use"}`,
  );

  const { backend, missing } = await run.sandboxes();
  const lacking = adapters.find(({ command }) => command && missing.includes(command));
  if (lacking) {
    const where =
      config.AGENT_IMAGE && /docker|podman/.test(backend.name)
        ? `add it to ${config.AGENT_IMAGE}`
        : `run: npm install -g ${lacking.install}`;
    throw new Failure(`the ${backend.name} sandbox has no ${lacking.command} command; ${where}`);
  }
  say(
    backend.name === "none"
      ? "sandbox: none, so agents can read and change all that you can"
      : `sandbox: ${backend.name}`,
  );
}
