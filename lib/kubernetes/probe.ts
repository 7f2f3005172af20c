// A probe pod: it listens on one port, and is the only thing that the kit's network checks ever connect to.

import { kitFile } from "../kit.ts";
import { inBackground } from "../sandboxes/removal.ts";
import { newName } from "../sandboxes/sandbox.ts";
import { type Image, PROBE_PORT } from "./manifest.ts";
import type { Pods } from "./pods.ts";
import { type Pod, stateOf } from "./status.ts";

type Answer = "open" | "closed";

export class Probe implements Disposable {
  private readonly dispose = (): void => this[Symbol.dispose]();

  private constructor(
    private readonly pods: Pods,
    readonly name: string,
    readonly pod: Pod,
  ) {
    process.once("beforeExit", this.dispose);
  }

  static async start(pods: Pods, image: Image): Promise<Probe> {
    const name = newName();
    try {
      return new Probe(pods, name, await pods.start(name, "probe", image));
    } catch (error) {
      await pods.remove([name]);
      throw error;
    }
  }

  /** The address of one that has gone may be another pod's by now. */
  async isThere(): Promise<boolean> {
    const now = await this.pods.find(this.name);
    return stateOf(now).is === "running" && now?.status.podIP === this.pod.status.podIP;
  }

  /** Whether, within these seconds, the pod `from` finds this one as wanted. */
  async becomes(wanted: Answer, from: string, seconds: number): Promise<boolean> {
    const args = [this.pod.status.podIP ?? "", String(PROBE_PORT), wanted, String(seconds)];
    return (
      (await this.pods.output(from, ["node", "-e", kitFile("lib/kubernetes/inside/knock.cjs"), ...args])) === wanted
    );
  }

  [Symbol.dispose](): void {
    process.off("beforeExit", this.dispose);
    inBackground(this.pods.remove([this.name]));
  }
}
