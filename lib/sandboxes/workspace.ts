// A fresh sandbox from the warm layer, with one commit checked out and ready to work on.

import type { Red } from "../events.ts";
import { Outage } from "../failure.ts";
import { packOf } from "../git/bundle.ts";
import { changes } from "../git/changes.ts";
import type { Work } from "../git/merge.ts";
import { Log, logPath } from "../log.ts";
import type { Run } from "../run.ts";
import { cloneInto, type Layer } from "./layer.ts";
import { inside, type Sandbox } from "./sandbox.ts";
import type { Port, Stack } from "./services.ts";
import { check, isSetupInput } from "./setup.ts";
import { sparesOf } from "./spares.ts";

export interface Checkout {
  branch: string;
  commit: string;
  /** The base's commit, which the sandbox also gets as a branch. */
  base: string;
  /** Merge `base` into this work before setup, and leave any conflicts in place. */
  catchUp?: Work;
  /** For a run of the gates: the tickets that it judges. */
  gating?: string[];
}

export interface Workspace extends Checkout, AsyncDisposable {
  sandbox: Sandbox;
  ranSetup: boolean;
  /** Why setup failed, or the stack did not start. */
  setupRed?: Red;
  /** The names of its stack's services, if it has one. */
  services?: string[];
  /** What its stack publishes. */
  ports: Port[];
}

export async function openWorkspace(run: Run, checkout: Checkout): Promise<Workspace> {
  const { repo, signal } = run;
  const { branch, commit, base, catchUp } = checkout;
  // A pass on the base itself only reads.
  const hasStack = run.config.AGENT_COMPOSE.length > 0 && branch !== repo.base;
  const stack = hasStack ? await (await import("../stacks/stack.ts")).openStack(run, checkout) : undefined;
  const { sandbox, layer } = await startFromLayer(run, base, stack).catch(async (error) => {
    await stack?.[Symbol.asyncDispose]();
    throw error;
  });
  let successor: Disposable | undefined;
  const close = async (): Promise<void> => {
    successor?.[Symbol.dispose]();
    await (stack ?? sandbox)[Symbol.asyncDispose]();
  };
  try {
    await stack?.join(sandbox);
    if (!layer.name) await cloneInto(sandbox, run, layer.commit);
    await sandbox.sh(inside("checkout"), {
      args: [branch, commit, repo.base, base, layer.commit],
      stdin: commit === layer.commit && base === commit ? "" : packOf(repo, [commit, base], layer.commit),
      signal,
    });
    if (catchUp) await sandbox.sh(inside("catch-up"), { args: [base, catchUp.stranded ? catchUp.fork : ""], signal });
    const setup = await setUp(run, sandbox, layer, catchUp ? [commit, base] : [commit]);
    await stack?.copyEnvFiles();
    const stackRed = checkout.gating && setup.setupRed ? undefined : await stack?.start();
    if (!stack) successor = sparesOf(run).follow(sandbox.backend, layer.name);
    const { services, ports = [] } = stack ?? {};
    return {
      ...checkout,
      ...setup,
      setupRed: setup.setupRed ?? stackRed,
      sandbox,
      services,
      ports,
      [Symbol.asyncDispose]: close,
    };
  } catch (error) {
    await close();
    throw error;
  }
}

async function startFromLayer(
  run: Run,
  base: string,
  stack?: Stack,
  again: boolean = true,
): Promise<{ sandbox: Sandbox; layer: Layer }> {
  const { backend, layers } = await run.sandboxes();
  try {
    const layer = await layers.for(base);
    run.signal.throwIfAborted();
    return { layer, sandbox: await sparesOf(run).take(stack?.backend ?? backend, layer.name) };
  } catch (error) {
    run.signal.throwIfAborted();
    layers.forget();
    if (again) return startFromLayer(run, base, stack, false);
    throw error instanceof Error && !(error instanceof Outage)
      ? new Outage(`a sandbox did not start: ${error.message}`)
      : error;
  }
}

/** A stale layer must never give a green, so a change to what setup reads means a clean setup. */
async function setUp(
  run: Run,
  sandbox: Sandbox,
  layer: Layer,
  commits: string[],
): Promise<Pick<Workspace, "ranSetup" | "setupRed">> {
  const { repo, config, signal } = run;
  if (!config.AGENT_SETUP) return { ranSetup: false };
  const changed = (await Promise.all(commits.map((commit) => changes(repo, layer.commit, commit)))).flat();
  const isInput = isSetupInput(config);
  const stale = !layer.warm || changed.some(({ path }) => isInput(path));
  if (!stale && (config.AGENT_SETUP_INPUTS.length > 0 || changed.length === 0)) return { ranSetup: false };

  if (stale) await sandbox.sh(inside("clean"), { signal });
  using log = new Log(logPath(repo.state, "setup"));
  const setupRed = await check(run, sandbox, log, "setup", config.AGENT_SETUP);
  await sandbox.sh(inside("after-setup"), { signal });
  return { ranSetup: true, setupRed };
}
