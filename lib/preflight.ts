// Everything that can be known to be wrong before an agent is paid.

import { type Adapter, type Agent, adaptersInUse, agentsInUse, chooseAgent } from "./agent/adapter.ts";
import { capabilitiesOf } from "./agent/capabilities.ts";
import { accessFor, describeBilling, isMetered } from "./agent/credentials.ts";
import { projectRules } from "./agent/prompt.ts";
import type { Config } from "./config/config.ts";
import { Failure } from "./failure.ts";
import { baseCommit } from "./git/repo.ts";
import { checkSigning, checkSupported } from "./git/supported.ts";
import { checkedLog } from "./record/progress-log.ts";
import { perRun, type Run } from "./run.ts";
import { dollars } from "./spend/ledger.ts";
import { say } from "./terminal.ts";
import type { Ticket } from "./trackers/ticket.ts";

const MAX_TICKET_BYTES = 1024 * 1024;

export function requireGates(root: string, { gates }: Config): void {
  if (gates.length === 0)
    throw new Failure(`there are no gates; add a line such as GATE_TEST=npm test to ${root}/agent.config`);
}

export async function checkGates({ repo, config }: Run): Promise<void> {
  const base = await (repo.fetchBase?.() ?? baseCommit(repo));
  requireGates(repo.root, config);
  await checkSupported(repo, base);
}

export async function checkAgents(run: Run): Promise<void> {
  const { repo, config } = run;
  await checkGates(run);
  await checkSigning(repo, await baseCommit(repo));
  projectRules(run);
  await checkedLog(run);
  capabilitiesOf(run);
  await sayBilling(run, agentsInUse(repo.root, config));

  for (const adapter of adaptersInUse(repo.root, config)) await checkInstalled(run, adapter);
  const { name } = (await run.sandboxes()).backend;
  say(name === "none" ? "sandbox: none, so agents can read and change all that you can" : `sandbox: ${name}`);
}

const saidBilling = perRun(() => new Set<string>());

/** Each runtime is named once in a run, before it is paid. */
async function sayBilling(run: Run, agents: Agent[]): Promise<void> {
  const all = await Promise.all(agents.map(async (agent) => ({ ...agent, access: await accessFor(agent) })));
  const said = saidBilling(run);
  const parts = [...new Set(all.map(({ adapter, access }) => `${adapter.name} ${describeBilling(access)}`))];
  if (parts.every((part) => said.has(part))) return;
  for (const part of parts) said.add(part);
  const { AGENT_MAX_TICKET_USD: ticket, AGENT_MAX_DAILY_USD: day } = run.config;
  if (all.some(({ access }) => isMetered(access)))
    parts.push(`metered spend stops at ${dollars(ticket)} a ticket and ${dollars(day)} a day`);
  else if (all.some(({ access }) => access.subscription)) parts.push("no cap in dollars applies");
  say(parts.join("; "));
}

/** Why a ticket is too long, or its runtime or model cannot work. That holds the ticket, and stops no other. */
export async function ticketProblem(run: Run, ticket: Ticket): Promise<string | undefined> {
  if (Buffer.byteLength(ticket.text) > MAX_TICKET_BYTES)
    return "with its comments, it is larger than the limit of 1 MB; shorten it, or file it again";
  if (!ticket.runtime && !ticket.model) return undefined;
  try {
    const agent = chooseAgent(run.repo.root, run.config, "implement", ticket);
    await sayBilling(run, [agent]);
    await checkInstalled(run, agent.adapter);
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    return error.message;
  }
}

export async function checkInstalled(run: Run, { name, command, install }: Adapter): Promise<void> {
  const { backend, missing } = await run.sandboxes(name);
  if (!command || !missing.includes(command)) return;
  const image = /docker|podman|kubernetes/.test(backend.name) && (run.config.AGENT_IMAGE || "the image");
  const fix = image || !install ? `add it to ${image || "PATH"}` : `run: npm install -g ${install}`;
  throw new Failure(`the ${backend.name} sandbox has no ${command} command; ${fix}`);
}
