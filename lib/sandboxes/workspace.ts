// A fresh sandbox from the warm layer, with one commit checked out and ready to work on.

import type { Red } from "../events.ts";
import { Outage } from "../failure.ts";
import { Gateway } from "../gateway/gateway.ts";
import { packOf } from "../git/bundle.ts";
import { changes } from "../git/changes.ts";
import type { Work } from "../git/merge.ts";
import { Log, logPath } from "../log.ts";
import type { Run } from "../run.ts";
import type { Layer } from "./layer.ts";
import { inside, Sandbox } from "./sandbox.ts";
import type { Port } from "./services.ts";
import { check, isSetupInput } from "./setup.ts";

export interface Checkout {
  branch: string;
  commit: string;
  /** The base's commit, which the sandbox also gets as a branch. */
  base: string;
  /** Merge `base` into this work before setup, and leave any conflicts in place. */
  catchUp?: Work;
}

export interface Workspace extends Checkout, AsyncDisposable {
  sandbox: Sandbox;
  ranSetup: boolean;
  setupRed?: Red;
  /** What its stack publishes. */
  ports: Port[];
}

export async function openWorkspace(run: Run, checkout: Checkout): Promise<Workspace> {
  const { repo, signal } = run;
  const { branch, commit, base, catchUp } = checkout;
  const { sandbox, layer } = await startFromLayer(run, base);
  try {
    await sandbox.sh(inside("checkout"), {
      args: [branch, commit, repo.base, base],
      stdin: packOf(repo, [commit, base], layer.commit),
      signal,
    });
    if (catchUp) await sandbox.sh(inside("catch-up"), { args: [base, catchUp.stranded ? catchUp.fork : ""], signal });
    const setup = await setUp(run, sandbox, layer, catchUp ? [commit, base] : [commit]);
    return { ...checkout, ...setup, sandbox, ports: [], [Symbol.asyncDispose]: () => sandbox[Symbol.asyncDispose]() };
  } catch (error) {
    await sandbox[Symbol.asyncDispose]();
    throw error;
  }
}

async function startFromLayer(
  run: Run,
  base: string,
  again: boolean = true,
): Promise<{ sandbox: Sandbox; layer: Layer }> {
  const { backend, layers } = await run.sandboxes();
  try {
    const layer = await layers.for(base);
    run.signal.throwIfAborted();
    return { layer, sandbox: await Sandbox.start(backend, new Gateway(run.config), layer.name) };
  } catch (error) {
    run.signal.throwIfAborted();
    layers.forget();
    if (again) return startFromLayer(run, base, false);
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
