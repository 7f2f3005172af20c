// Where Docker's or Podman's engine is, and what keeps apart the machines that share one.

import { Failure } from "../failure.ts";
import { isAlive } from "../lock.ts";
import { keptSandboxes } from "../recover.ts";
import type { Run } from "../run.ts";
import { say } from "../terminal.ts";
import { NotInstalled, projectId } from "./backend.ts";
import { checkoutId, hasCheckoutId } from "./checkout-id.ts";
import { complaintIn, type Engine, engineShell, remoteAddress } from "./container.ts";
import { ownerOf } from "./sandbox.ts";

/**
 * What this clone's containers and images are named after. Two machines can have the same path and user id, and neither
 * can tell whether the other's processes live, so a clone that has used a remote engine adds a random part.
 */
export function engineId(gitDir: string): string {
  return hasCheckoutId(gitDir, "engine") ? checkoutId(gitDir, "engine") : projectId(gitDir);
}

const named = new Set<string>();

/** Proves that the engine answers. Returns this clone's id there, and the engine's address if it is remote. */
export async function reachEngine(run: Run, engine: Engine): Promise<{ project: string; address?: string }> {
  const { gitDir } = run.repo;
  const [address, answer] = await Promise.all([
    remoteAddress(engine),
    engineShell().with({ seconds: 20 }).try`${engine} ps -q`,
  ]);
  if (answer.code === 127)
    throw address
      ? new Failure(`its engine is at ${address}, but ${engine} is not installed`)
      : new NotInstalled(engine);
  if (answer.code !== 0)
    throw new Failure(`${address ? `${address} cannot be reached: ` : ""}${complaintIn(answer.stderr)}`);

  if (address && !named.has(address)) say(`${engine}'s engine is at ${address}`);
  if (address) named.add(address);
  const project = address ? checkoutId(gitDir, "engine") : engineId(gitDir);
  if (project !== projectId(gitDir)) await renameKept(run, engine, project);
  return { project, address };
}

/** Of the sandboxes under the id with no random part, only those that this clone's records name are surely its own. */
async function renameKept(run: Run, engine: Engine, project: string): Promise<void> {
  const [from, to] = [`nightcrew-${projectId(run.repo.gitDir)}-`, `nightcrew-${project}-`];
  for (const name of await keptSandboxes(run))
    if (!isAlive(ownerOf(name))) await engineShell().try`${engine} rename ${from + name} ${to + name}`;
}
