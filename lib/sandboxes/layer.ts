// The warm layer: a checkout of the base with setup already run, from which every sandbox starts.

import pLimit from "p-limit";
import { digest } from "../digest.ts";
import type { Red } from "../events.ts";
import { Gateway } from "../gateway/gateway.ts";
import { packOf } from "../git/bundle.ts";
import { changes } from "../git/changes.ts";
import { short } from "../git/repo.ts";
import { Log, logPath } from "../log.ts";
import type { Run } from "../run.ts";
import { say } from "../terminal.ts";
import type { Backend } from "./backend.ts";
import { inside, Sandbox } from "./sandbox.ts";
import { check, isSetupInput } from "./setup.ts";

export interface Layer {
  /** Empty where the backend keeps no layers. Each sandbox then has to be given its own clone. */
  name: string;
  commit: string;
  /** False where setup has not succeeded in it, so that each sandbox has to run its own. */
  warm: boolean;
  /** How setup failed, if it did. The layer then serves its own commit and no later one. */
  failed?: Red;
}

/** How many commits a layer may lack. Within these, it goes by how long a build takes. */
const [FEW_COMMITS, MANY_COMMITS] = [50, 300];

/** Everything but the tree that can change what setup installs or what a gate says. */
export function environmentKey({ config, env }: Run, backend: Backend): string {
  return digest([backend.name, backend.tools, config.AGENT_SETUP, config.AGENT_SETUP_INPUTS, env], 12);
}

export async function cloneInto(sandbox: Sandbox, { repo, signal }: Run, commit: string): Promise<void> {
  await sandbox.sh(inside("clone"), {
    args: [repo.base, commit],
    stdin: packOf(repo, [commit]),
    seconds: 3600,
    signal,
  });
}

export class Layers {
  private current?: { base: string; layer: Layer };
  private readonly inTurn = pLimit(1);
  private readonly pins: string;
  private maxBehind: number;

  /** `run` is the whole run's, so that stopping one ticket does not stop a build that others wait for. */
  constructor(
    private readonly run: Run,
    private readonly backend: Backend,
  ) {
    this.pins = `refs/nightcrew/layers/${backend.name}/`;
    this.maxBehind = this.runsSetup() ? MANY_COMMITS : FEW_COMMITS;
  }

  /** One build at a time: whoever asks during it finds the layer ready. */
  for(base: string): Promise<Layer> {
    if (!this.backend.freeze) return Promise.resolve({ name: "", commit: base, warm: false });
    return this.inTurn(async () => {
      if (this.current?.base !== base)
        this.current = { base, layer: (await this.find(base)) ?? (await this.build(base)) };
      return this.current.layer;
    });
  }

  /** For when a sandbox fails to start from it: another process may have pruned it. */
  forget(): void {
    this.current = undefined;
  }

  private async find(base: string): Promise<Layer | undefined> {
    const known = this.current?.layer;
    if (known) return !known.failed && (await this.suits(known.commit, base)) ? known : undefined;
    const [pinned, stored] = await Promise.all([this.pinned(), this.backend.layers()]);
    for (const [name, commit] of pinned) {
      const usable = stored.includes(name) && name === this.nameFor(commit);
      if (usable && (await this.suits(commit, base))) return { name, commit, warm: this.runsSetup() };
    }
  }

  private async suits(commit: string, base: string): Promise<boolean> {
    if (commit === base) return true;
    const { repo, config } = this.run;
    const { code, stdout } = await repo.sh.try`git rev-list --count --left-right ${`${commit}...${base}`}`;
    const [dropped, behind = 0] = stdout.split("\t").map(Number);
    // A layer with commits that the user has dropped would keep showing them to agents.
    if (code !== 0 || dropped !== 0 || behind > this.maxBehind) return false;
    const isInput = isSetupInput(config);
    return !this.runsSetup() || !(await changes(repo, commit, base)).some(({ path }) => isInput(path));
  }

  private async build(commit: string): Promise<Layer> {
    const { run, backend } = this;
    const began = performance.now();
    say(`preparing a warm layer of ${run.repo.base} at ${short(commit)}`);
    await using sandbox = await Sandbox.start(backend, new Gateway(run.config));
    await cloneInto(sandbox, run, commit);
    let red: Red | undefined;
    if (this.runsSetup()) {
      using log = new Log(logPath(run.repo.state, "setup"));
      red = await check(run, sandbox, log, "setup", run.config.AGENT_SETUP);
      await sandbox.sh(inside("after-setup"));
    }
    await sandbox.sh(inside("settle"));
    const name = this.nameFor(commit) + (red ? "-failed" : "");
    await run.repo.sh`git update-ref ${this.pins + name} ${commit}`;
    await sandbox.freeze(name);
    await this.prune([name, this.current?.layer.name]);
    // Each sandbox pays for the commits that the layer lacks, so n of them cost about n² / 2 ms in all. A quick build is worth it sooner.
    this.maxBehind = Math.min(Math.max(FEW_COMMITS, Math.sqrt(2 * (performance.now() - began))), MANY_COMMITS);
    return { name, commit, warm: this.runsSetup() && !red, failed: red };
  }

  private async prune(kept: (string | undefined)[]): Promise<void> {
    for (const name of await this.backend.layers()) {
      if (!kept.includes(name)) await this.backend.removeLayer(name);
    }
    const stored = await this.backend.layers();
    for (const [name] of await this.pinned()) {
      if (!stored.includes(name)) await this.run.repo.sh.try`git update-ref -d ${this.pins + name}`;
    }
  }

  /** Installers write absolute paths, so setup's results are of use only where every sandbox has the same ones. */
  private runsSetup(): boolean {
    return Boolean(this.run.config.AGENT_SETUP) && this.backend.root("a") === this.backend.root("b");
  }

  private nameFor(commit: string): string {
    return `${digest([environmentKey(this.run, this.backend), this.run.repo.base, inside("clone")], 12)}-${commit.slice(0, 12)}`;
  }

  private async pinned(): Promise<[name: string, commit: string][]> {
    const listed = await this.run.repo
      .sh`git for-each-ref ${"--format=%(refname:lstrip=4) %(objectname)"} ${this.pins}`;
    return listed
      .split("\n")
      .filter(Boolean)
      .map((line) => line.split(" ") as [string, string]);
  }
}
