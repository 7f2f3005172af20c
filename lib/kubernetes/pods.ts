// This checkout's pods: making one, waiting for it, running a command in it, and removing it.

import { setTimeout as sleep } from "node:timers/promises";
import { Outage } from "../failure.ts";
import type { Run } from "../run.ts";
import { type Launch, ROOT } from "../sandboxes/backend.ts";
import { checkoutId } from "../sandboxes/checkout-id.ts";
import { SandboxLost } from "../sandboxes/connection.ts";
import { say } from "../terminal.ts";
import { type Cluster, complaintOf, get, list, refusal } from "./kubectl.ts";
import { APP, CHECKOUT, CONTAINER, type Image, manifest, ROLE, type Role } from "./manifest.ts";
import { type Pod, stateOf } from "./status.ts";

const NO_ROOM = /exceeded quota|status unknown for quota|fulfilled on resourcequotas/;
/** A wait is mentioned once it has lasted this long. */
const QUIET_MS = 10_000;

export class Pods {
  readonly checkout: string;
  /** Is asked whenever the quota is full. */
  makeRoom?: () => Promise<void>;
  private readonly prefix: string;
  private readonly unremoved: string[] = [];
  private saidAt = -Infinity;

  constructor(
    private readonly run: Run,
    readonly cluster: Cluster,
  ) {
    this.checkout = checkoutId(run.repo.gitDir, "cluster");
    this.prefix = `nightcrew-${this.checkout}-`;
  }

  /** Resolves once it runs. A full quota or a full cluster is waited out. */
  async start(name: string, role: Role, image: Image): Promise<Pod> {
    const { cluster, run } = this;
    const input = JSON.stringify(manifest(run.config, this.prefix + name, role, this.checkout, image));
    for (const pause = this.patience(run.signal); ; ) {
      const created = await cluster.sh.with({ input }).try`${cluster.kubectl} create --validate=false -f -`;
      if (created.code === 0) break;
      if (!NO_ROOM.test(created.stderr)) throw refusal(cluster, created);
      await this.makeRoom?.();
      await pause(complaintOf(created).replace(/^pods "[^"]*" is forbidden: /, ""), 0);
    }
    for (let why = "it is new", pause = this.patience(run.signal); ; ) {
      await pause(why);
      const pod = await this.find(name);
      const state = stateOf(pod);
      if (state.is === "running") return pod as Pod;
      if (state.is === "imageless")
        throw new Outage(
          `${cluster.place} cannot pull ${image.name} (${state.why}); check its name, and the pull secret of that namespace's default service account`,
        );
      if (state.is === "broken")
        throw new Outage(
          `a pod of ${image.name} cannot run (${state.why}); check that it has Node and bash, and is built for the nodes' processor`,
        );
      if (state.is !== "starting") throw new Outage(`a pod of ${image.name} did not start: ${state.why}`);
      why = state.why;
    }
  }

  /** Nothing, if it is gone. */
  find(name: string): Promise<Pod | undefined> {
    return get<Pod>(this.cluster, "pod", this.prefix + name);
  }

  /** The host's command that runs another in the pod. */
  private exec(name: string, ...flags: string[]): string[] {
    return [...this.cluster.kubectl, "exec", ...flags, this.prefix + name, "-c", CONTAINER, "--"];
  }

  async output(name: string, command: string[], seconds: number = 120): Promise<string> {
    const result = await this.cluster.sh.with({ seconds, signal: this.run.signal }).try`${this.exec(name)} ${command}`;
    if (result.code === 0) return result.stdout.trim();
    if (/\(Forbidden\)/.test(result.stderr)) throw refusal(this.cluster, result);
    throw new SandboxLost(`${command[0]} failed in a pod: ${complaintOf(result)}`);
  }

  relay(name: string): Launch {
    const argv = [...this.exec(name, "-i"), "bash", "-c", 'eval "$NIGHTCREW_ENTER"', "enter", ROOT];
    return { argv, env: this.cluster.sh.env, isRemote: true };
  }

  /** A pod's status lags behind a container that has died, so it is tried as well. A stopping run still collects. */
  async ask(name: string, script: string): Promise<string> {
    for (const pause = this.patience(); ; ) {
      const state = stateOf(await this.find(name));
      if (state.is === "gone") throw new SandboxLost(`a sandbox's pod is gone: ${state.why}`);
      const result = state.is === "running" && (await this.cluster.sh.try`${this.exec(name)} bash -c ${script}`);
      if (result && result.code === 0) return result.stdout.trim();
      await pause(state.is === "running" ? "it does not answer" : state.why);
    }
  }

  /** Those that the cluster was not there to hear of are tried again with the next. */
  async remove(names: string[]): Promise<void> {
    const { sh, kubectl } = this.cluster;
    const all = [...this.unremoved.splice(0), ...names];
    const pods = all.map((name) => this.prefix + name);
    if (all.length > 0 && !(await sh.ok`${kubectl} delete pods --wait=false --ignore-not-found ${pods}`))
      this.unremoved.push(...all);
  }

  /** Whoever made them: an evicted or expired pod has lost its files, and only its record is left. */
  async removeEnded(): Promise<void> {
    const { sh, kubectl } = this.cluster;
    await sh.try`${kubectl} delete pods --wait=false -l ${`${APP}=nightcrew,${CHECKOUT}`} --field-selector status.phase=Failed`;
  }

  async live(role?: Role): Promise<Pod[]> {
    const selector = `${CHECKOUT}=${this.checkout}${role ? `,${ROLE}=${role}` : ""}`;
    return (await list<Pod>(this.cluster, "pods", "-l", selector)).filter((pod) => stateOf(pod).is !== "gone");
  }

  async names(role?: Role): Promise<string[]> {
    return (await this.live(role)).map(({ metadata }) => metadata.name.slice(this.prefix.length));
  }

  /** Each call sleeps, for longer as time goes by, until AGENT_KUBE_WAIT is up. */
  private patience(signal?: AbortSignal): (why: string, quietMs?: number) => Promise<void> {
    const began = performance.now();
    const { AGENT_KUBE_WAIT: seconds } = this.run.config;
    return async (why, quietMs = QUIET_MS) => {
      const now = performance.now();
      if (now - began > seconds * 1000)
        throw new Outage(`${this.cluster.place} gave no pod in ${seconds} s (${why}); AGENT_KUBE_WAIT sets that time`);
      if (now - began >= quietMs && now - this.saidAt > 300_000) {
        this.saidAt = now;
        say(`waiting for a pod in ${this.cluster.place}: ${why}`);
      }
      await sleep(Math.min(600 + (now - began) / 5, 5000), undefined, { signal }).catch(() => signal?.throwIfAborted());
    };
  }
}
