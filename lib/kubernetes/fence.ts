// Proves that a sandbox has no network. A cluster accepts a NetworkPolicy whether or not anything enforces it, and may
// enforce it only a moment after a pod starts, so each pod is tried before anything of the project enters it.

import pLimit from "p-limit";
import { Failure, Outage } from "../failure.ts";
import { list } from "./kubectl.ts";
import { type Image, labelsOf } from "./manifest.ts";
import type { Pods } from "./pods.ts";
import { gapIn, type Policy } from "./policies.ts";
import { Probe } from "./probe.ts";

/** How long a network plugin gets to catch up with a new pod. */
const CATCH_UP_SECONDS = 15;
const OR_ACCEPT = "or accept that agents reach the network with AGENT_KUBE_ACCEPT=open-network";

export async function checkPolicies({ cluster, checkout }: Pods): Promise<void> {
  const gap = gapIn(await list<Policy>(cluster, "networkpolicies"), labelsOf("sandbox", checkout));
  if (gap) throw new Failure(`in ${cluster.place}, ${gap}, ${OR_ACCEPT}`);
}

export class Fence {
  private readonly inTurn = pLimit(1);
  private isProven = false;

  /** The listener stays for as long as this process does, so that it keeps its place in a full quota. */
  constructor(
    private readonly pods: Pods,
    private readonly image: Image,
    private listener: Probe,
  ) {}

  /** Starts a sandbox's pod, and resolves once that cannot reach a listener which another pod can. */
  async around(sandbox: string, start: () => Promise<unknown>): Promise<void> {
    // In this order, or the sandbox could take the room that a new listener needs, and then wait for it.
    const listener = await this.provenListener();
    await start();
    const [isThere] = await Promise.all([listener.isThere(), checkPolicies(this.pods)]);
    if (!isThere) throw new Outage("the probe pod is gone");
    if (!(await listener.becomes("closed", sandbox, CATCH_UP_SECONDS)))
      throw new Failure(
        `${this.pods.cluster.place} does not enforce NetworkPolicy, since a sandbox reached another pod; use a network plugin that does, ${OR_ACCEPT}`,
      );
    // A listener that had died would have been just as silent.
    if (!(await listener.becomes("open", listener.name, 0))) throw new Outage("the probe pod has stopped listening");
  }

  /** One at a time, so that sandboxes which start together share a new one. */
  provenListener(): Promise<Probe> {
    return this.inTurn(() => this.prove());
  }

  private async prove(): Promise<Probe> {
    if (!(await this.listener.isThere())) {
      this.isProven = false;
      this.listener[Symbol.dispose]();
      this.listener = await Probe.start(this.pods, this.image);
    }
    if (this.isProven) return this.listener;
    using control = await Probe.start(this.pods, this.image);
    this.isProven = await this.listener.becomes("open", control.name, CATCH_UP_SECONDS);
    if (this.isProven) return this.listener;
    throw new Failure(
      `cannot tell whether ${this.pods.cluster.place} enforces NetworkPolicy, since one probe pod does not reach another; apply templates/kubernetes.yaml, ${OR_ACCEPT}`,
    );
  }
}
