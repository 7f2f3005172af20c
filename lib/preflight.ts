// Everything that can be known to be wrong before an agent is paid.

import { type Agent, adaptersInUse, agentsInUse } from "./agent/adapter.ts";
import { accessFor, describeBilling } from "./agent/credentials.ts";
import { projectRules } from "./agent/prompt.ts";
import { Failure } from "./failure.ts";
import { baseCommit } from "./git/repo.ts";
import { checkSigning, checkSupported } from "./git/supported.ts";
import type { Run } from "./run.ts";
import { dollars } from "./spend/ledger.ts";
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
  const describe = async (agent: Agent): Promise<string> =>
    `${agent.adapter.name} is billed to ${describeBilling(await accessFor(agent))}`;
  const billing = new Set(await Promise.all(agentsInUse(repo.root, config).map(describe)));
  say(
    `${[...billing].join("; ")}; metered spend stops at ${dollars(config.AGENT_MAX_TICKET_USD)} a ticket and ${dollars(config.AGENT_MAX_DAILY_USD)} a day`,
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
