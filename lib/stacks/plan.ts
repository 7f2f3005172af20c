// What every stack on one base is made from.

import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { digest } from "../digest.ts";
import { Fatal } from "../failure.ts";
import { scratchFolder } from "../git/merge.ts";
import { perRun, type Run } from "../run.ts";
import { engineShell } from "../sandboxes/container.ts";
import type { Env } from "../shell.ts";
import { guardSecrets, readEnvFiles } from "./env-files.ts";
import { type Isolated, isolate, type Model } from "./isolate.ts";
import { copyOf, filesRead, locate, pathsTo, readModel } from "./read.ts";

export interface Plan extends Isolated {
  base: string;
  /** The command that runs Compose. */
  compose: string[];
  envFiles: Env;
  /** The files that say what the services are. A change to one waits for a person. */
  controls: string[];
}

const composeOf = perRun(async (): Promise<string[]> => {
  for (const command of [["docker", "compose"], ["docker-compose"]]) {
    // Compose 1 has no `ls`, and cannot print JSON.
    if (await engineShell().ok`${command} ls --help 2>&1 | grep -qi "compose ls"`) return command;
  }
  throw new Fatal(
    "AGENT_COMPOSE needs Compose 2 or later; install the docker compose plugin, or put docker-compose on PATH",
  );
});

const latest = perRun((): { key?: string; plan?: Promise<Plan> } => ({}));

export function planOf(run: Run, base: string): Promise<Plan> {
  const [known, envFiles] = [latest(run), readEnvFiles(run)];
  const key = digest([base, envFiles]);
  if (known.key !== key || !known.plan) Object.assign(known, { key, plan: makePlan(run, base, envFiles) });
  return known.plan as Promise<Plan>;
}

async function makePlan(run: Run, base: string, envFiles: Env): Promise<Plan> {
  const { repo, config } = run;
  const compose = await composeOf(run);
  await guardSecrets(run, base, envFiles);
  using scratch = scratchFolder(repo);
  const root = await copyOf(repo, base, scratch.path);
  for (const [path, text] of Object.entries(envFiles)) {
    if (await repo.objects.find(`${base}:${path}`))
      throw new Fatal(`${path} is committed, so every stack has it already; take it out of AGENT_COMPOSE_ENV`);
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), text, { mode: 0o600 });
  }
  const read = filesRead(root, config.AGENT_COMPOSE);
  const model = await readModel(compose, root, config.AGENT_COMPOSE);
  const isolated = isolate(model, (path) => locate(root, path));
  const dockerfiles = Object.values<Model>(model.services).flatMap(({ build }) =>
    build && !build.dockerfile_inline ? pathsTo(root, resolve(build.context, build.dockerfile ?? "Dockerfile")) : [],
  );
  return { ...isolated, base, compose, envFiles, controls: [...read, ...dockerfiles] };
}
