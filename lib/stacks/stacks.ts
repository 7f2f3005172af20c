// What the rest of the kit asks of stacks, short of starting one.

import { digest } from "../digest.ts";
import { Fatal } from "../failure.ts";
import { baseCommit } from "../git/repo.ts";
import type { Run } from "../run.ts";
import { sweepStacks } from "./engine.ts";
import { guardSecrets, readEnvFiles } from "./env-files.ts";
import { builderOf, imagesOf, sourceOf, tagOf } from "./images.ts";
import { type Plan, planOf } from "./plan.ts";

/** Everything that can be known to be wrong before a service starts. */
export async function checkedPlan(run: Run, base: string): Promise<Plan> {
  const { name } = (await run.sandboxes()).backend;
  if (name !== "docker")
    throw new Fatal(
      `AGENT_COMPOSE needs the docker sandbox, and this run has ${name}; start Docker and set AGENT_SANDBOX=docker`,
    );
  return planOf(run, base);
}

/** For verdicts. A built image counts by its tag, so that asking builds nothing. */
export async function stackKey(run: Run): Promise<string> {
  const plan = await checkedPlan(run, await baseCommit(run.repo));
  const pulled = await imagesOf(
    run,
    plan,
    plan.services.filter((service) => !builderOf(plan, service)),
  );
  const controls = await Promise.all(plan.controls.map((path) => run.repo.objects.find(`${plan.base}:${path}`)));
  const source = { ...plan, base: await sourceOf(run, plan) };
  const built = await Promise.all(plan.services.filter(({ build }) => build).map((it) => tagOf(run, source, it)));
  return digest([plan.services, plan.configs, plan.envFiles, pulled, built, controls.map((it) => it?.id)]);
}

export async function stackControls(run: Run): Promise<string[]> {
  return (await planOf(run, await baseCommit(run.repo))).controls;
}

/** Before a killed launcher's work is collected, since that work may hold a secret. */
export async function recoverStacks(run: Run): Promise<void> {
  await sweepStacks(run);
  try {
    await guardSecrets(run, await baseCommit(run.repo), readEnvFiles(run));
  } catch (error) {
    // Whatever starts a stack reports it.
    if (!(error instanceof Fatal)) throw error;
  }
}
