// Starts and stops one stack's services through Compose.

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Red } from "../events.ts";
import { Failure, lastLine, Outage } from "../failure.ts";
import { scratchFolder } from "../git/merge.ts";
import { Log, logPath } from "../log.ts";
import type { Run } from "../run.ts";
import { engineShell } from "../sandboxes/container.ts";
import type { Sandbox } from "../sandboxes/sandbox.ts";
import { some } from "../terminal.ts";
import { followLog, removeAll, unwell } from "./engine.ts";
import { imagesOf } from "./images.ts";
import { composeFile, containerOf, type Site } from "./layout.ts";
import type { Plan } from "./plan.ts";
import type { Source } from "./source.ts";

export interface Parts {
  plan: Plan;
  site: Omit<Site, "images">;
  hub: Sandbox;
  source: Source;
  /** Each service's log. */
  logs: Record<string, string>;
}

const RED = { gate: "stack", command: "docker compose up" };

/** Returns why the stack is red, if it is. None of its services is then left running. */
export async function startServices(run: Run, parts: Parts): Promise<Red | undefined> {
  const { plan, site, hub, source, logs } = parts;
  const names = plan.services.map(({ name }) => name);
  const images = await imagesOf(run, plan);
  using scratch = scratchFolder(run.repo);
  const file = join(scratch.path, "compose.json");
  writeFileSync(file, JSON.stringify(composeFile(plan, { ...site, images })), { mode: 0o600 });
  const compose = [...plan.compose, "-p", site.name, "-f", file];
  const seconds = run.config.AGENT_COMPOSE_TIMEOUT;

  try {
    await source.ready();
  } catch (error) {
    // A branch can cause it, by putting a file in the place of a folder that is mounted.
    if (!(error instanceof Failure) || error instanceof Outage) throw error;
    const reason = `the source cannot be given to the services: ${error.message}`;
    return { ...RED, reason, log: await explain(run, site.name, [], reason, `${reason}\n`) };
  }
  // Not to be interrupted: the engine would finish making a container after the stack's removal had looked.
  await engineShell()`${compose} create`;
  await source.copyFiles(true);
  const until = Date.now() + seconds * 1000;
  const up = await engineShell().with({ seconds, signal: run.signal }).try`${compose} up -d --no-recreate`;
  for (const [name, path] of Object.entries(logs)) void followLog(containerOf(site.name, name), path);
  const trouble = await unwell(site.name, names, up.code === 0 ? until : 0, run.signal);
  const reason = trouble ?? (up.code === 0 ? undefined : lastLine(up.stderr));
  if (!reason) return undefined;

  const refused = [...hub.gateway.refused];
  const hint = refused.length > 0 ? `; it was refused ${some(refused)}, which AGENT_ALLOW_HOSTS would allow` : "";
  const log = await explain(run, site.name, names, reason, up.stderr);
  await removeAll("container", `com.docker.compose.project=${site.name}`);
  return { ...RED, reason: reason + hint, log };
}

/** The service at fault comes last, since an excerpt is the end of a log. */
async function explain(run: Run, stack: string, names: string[], reason: string, said: string): Promise<string> {
  using log = new Log(logPath(run.repo.state, "stack"));
  log.write(said);
  const isAtFault = (name: string): number => Number(reason.startsWith(`service ${name} `));
  const checks = "{{with .State.Health}}{{range .Log}}health check: {{.ExitCode}} {{println .Output}}{{end}}{{end}}";
  for (const name of [...names].sort((a, b) => isAtFault(a) - isAtFault(b))) {
    const container = containerOf(stack, name);
    log.section(`service ${name}`);
    const { stdout } = await engineShell()
      .try`docker logs --tail 500 ${container} 2>&1; docker inspect --format ${checks} ${container}`;
    log.write(stdout);
  }
  log.saveExcerpt();
  return log.path;
}
