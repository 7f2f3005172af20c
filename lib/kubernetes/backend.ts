// AGENT_SANDBOX=kubernetes: one pod for each sandbox, with the relay on the streams of `kubectl exec`.

import { Failure } from "../failure.ts";
import { Gateway } from "../gateway/gateway.ts";
import { kitFile } from "../kit.ts";
import { collectAllLeft, leftSandboxes } from "../recover.ts";
import { perRun, type Run } from "../run.ts";
import { type Backend, ROOT, type Store } from "../sandboxes/backend.ts";
import { Sandbox } from "../sandboxes/sandbox.ts";
import { say } from "../terminal.ts";
import { checkPolicies, Fence } from "./fence.ts";
import { findCluster } from "./kubectl.ts";
import type { Image } from "./manifest.ts";
import { Pods } from "./pods.ts";
import { Probe } from "./probe.ts";
import { Registry } from "./registry.ts";
import { containerOf, pinned } from "./status.ts";

const ARCHES: Record<string, string> = { x86_64: "amd64", aarch64: "arm64" };

export const partsOf: (run: Run) => Promise<{ pods: Pods; registry?: Registry }> = perRun(async (run) => {
  const pods = new Pods(run, await findCluster(run.config));
  const { AGENT_KUBE_REGISTRY } = run.config;
  return { pods, registry: AGENT_KUBE_REGISTRY ? new Registry(run, pods, AGENT_KUBE_REGISTRY) : undefined };
});

/** All that this checkout has in the cluster, probes included. Looking at it starts no pod. */
export async function kubernetesStore(run: Run): Promise<Store> {
  const { pods, registry } = await partsOf(run);
  return {
    sandboxes: () => pods.names(),
    remove: (names) => pods.remove(names),
    layers: async () => (await registry?.layers()) ?? [],
    removeLayer: async (layer) => registry?.remove(layer),
  };
}

export const kubernetesBackend: (run: Run) => Promise<Backend> = perRun(async (run) => {
  if (!run.config.AGENT_IMAGE)
    throw new Failure("it needs AGENT_IMAGE, an image that the cluster can pull; see docs/kubernetes.md");
  const [{ pods, registry }, store] = [await partsOf(run), await kubernetesStore(run)];
  const backend: Backend = {
    ...store,
    name: "kubernetes",
    tools: "",
    isShared: true,
    root: () => ROOT,
    sandboxes: () => pods.names("sandbox"),
    reopen: (sandbox) => pods.ask(sandbox, "true").then(() => pods.relay(sandbox)),
    wasDropped: async (sandbox) => (await pods.ask(sandbox, kitFile("lib/kubernetes/inside/was-dropped.sh"))) === "yes",
    freeze: registry && freeze,

    async start(sandbox, layer) {
      const image = layer && registry ? { ...base, name: registry.imageOf(layer) } : base;
      const create = (): Promise<unknown> => pods.start(sandbox, "sandbox", image);
      await (fence ? fence.around(sandbox, create) : create());
      if (layer) await registry?.unpackIn(sandbox);
      return pods.relay(sandbox);
    },

    async sweep() {
      const [left] = await Promise.all([leftSandboxes(run, store), pods.removeEnded()]);
      await pods.remove(left);
    },
  };

  async function freeze(name: string, layer: string): Promise<void> {
    await using sandbox = await Sandbox.enter(backend, name, new Gateway(run.config), await backend.reopen(name));
    // Whoever started it removes it.
    sandbox.precious = true;
    await registry?.push(sandbox, layer, base);
  }

  // Both come before the first pod, since what a crash has left may fill the quota.
  await backend.sweep?.();
  pods.makeRoom = () => collectAllLeft(run, backend);
  const { image, id, fence } = await survey(run, pods);
  const base = (await registry?.adopt(image)) ?? image;
  // With a registry, pods run the copy there, which can be newer than what a node has cached under the same tag.
  return Object.assign(backend, { tools: `${registry ? base.name : id} ${image.arch}` });
});

/** A tag can move, and nodes can differ on it. So the whole run keeps to the image that its first pod got. */
async function survey({ config }: Run, pods: Pods): Promise<{ image: Image; id: string; fence?: Fence }> {
  const { AGENT_IMAGE: name, AGENT_KUBE_ACCEPT } = config;
  const isOpen = AGENT_KUBE_ACCEPT.includes("open-network");
  if (isOpen) say("AGENT_KUBE_ACCEPT has open-network, so nothing checks that sandboxes are cut off from the network");
  else await checkPolicies(pods);
  const first = await Probe.start(pods, { name });
  const id = containerOf(first.pod)?.imageID ?? "";
  const machine = await pods.output(first.name, ["uname", "-m"]);
  const image = { name: pinned(name, id) ?? name, arch: ARCHES[machine] ?? machine };
  if (isOpen) {
    first[Symbol.dispose]();
    return { image, id };
  }
  const fence = new Fence(pods, image, first);
  await fence.provenListener();
  return { image, id, fence };
}
