// What the kit asks a cluster for. Edit this to add tolerations, a node pool or a runtime class.

import type { Config } from "../config/config.ts";
import { kitFile } from "../kit.ts";
import { ROOT, relayArgs } from "../sandboxes/backend.ts";

/** A probe only listens, and runs nothing of the project. templates/kubernetes.yaml has a policy for each role. */
export type Role = "sandbox" | "probe";

export interface Image {
  name: string;
  /** The processor that it runs on. Setup's results are of no use on another. */
  arch?: string;
}

export const APP = "app.kubernetes.io/name";
export const ROLE = "nightcrew/role";
export const CHECKOUT = "nightcrew/checkout";
export const CONTAINER = "main";
export const PROBE_PORT = 7447;

const LISTEN = `net.createServer((socket) => socket.destroy()).listen(${PROBE_PORT})`;
/** As process 1, this reaps orphans, and no signal from inside the pod can end it. */
const IDLE = "while :; do sleep 86400 & wait; done 2>/dev/null";

export function labelsOf(role: Role, checkout: string): Record<string, string> {
  return { [APP]: "nightcrew", [ROLE]: role, [CHECKOUT]: checkout };
}

/** The cluster ends a pod by itself after this long, in case the kit never comes back. */
export function deadlineOf(config: Config): number {
  const work = config.AGENT_GATE_TIMEOUT * (config.gates.length + 1) + config.AGENT_PASS_TIMEOUT;
  return Math.max(config.AGENT_KUBE_DEADLINE, work + config.AGENT_KUBE_WAIT);
}

export function resourcesOf({ AGENT_MEMORY, AGENT_KUBE_REQUESTS }: Config): Record<"requests" | "limits", object> {
  const megabytes = Number.parseInt(AGENT_MEMORY, 10) * (AGENT_MEMORY.includes("g") ? 1024 : 1);
  const asked = Object.fromEntries(AGENT_KUBE_REQUESTS.map((pair) => pair.split("=")));
  return {
    requests: { cpu: "500m", memory: `${Math.ceil(megabytes / 4)}Mi`, ...asked },
    limits: { memory: `${megabytes}Mi` },
  };
}

function sandboxParts(config: Config): object {
  const scripts = {
    NIGHTCREW_RELAY: relayArgs(ROOT)[1] ?? "",
    NIGHTCREW_ENTER: kitFile("lib/kubernetes/inside/enter.sh"),
  };
  return {
    command: ["bash", "-c", IDLE],
    // The arguments of an exec travel in its URL, which is no place for these. Kubernetes reads $$ as $.
    env: Object.entries(scripts).map(([name, text]) => ({ name, value: text.split("$").join("$$") })),
    resources: resourcesOf(config),
    volumeMounts: [
      { name: "files", mountPath: ROOT },
      { name: "shm", mountPath: "/dev/shm" },
    ],
  };
}

const PROBE_PARTS = {
  command: ["node", "-e", LISTEN],
  resources: { requests: { cpu: "10m", memory: "64Mi" }, limits: { memory: "256Mi" } },
};

/** To save a node, Karpenter evicts any pod, and the cluster autoscaler none that lacks a controller. Only a sandbox holds work. */
const ANNOTATIONS: Record<Role, object> = {
  sandbox: { "karpenter.sh/do-not-disrupt": "true" },
  probe: { "cluster-autoscaler.kubernetes.io/safe-to-evict": "true" },
};

export function manifest(config: Config, name: string, role: Role, checkout: string, image: Image): object {
  const volumes = [
    { name: "files", emptyDir: {} },
    { name: "shm", emptyDir: { medium: "Memory", sizeLimit: "1Gi" } },
  ];
  return {
    apiVersion: "v1",
    kind: "Pod",
    metadata: { name, labels: labelsOf(role, checkout), annotations: ANNOTATIONS[role] },
    spec: {
      hostname: "sandbox",
      automountServiceAccountToken: false,
      enableServiceLinks: false,
      // A lookup then fails at once, as it does with no network.
      dnsPolicy: "None",
      dnsConfig: { nameservers: ["127.0.0.1"] },
      // Running out of memory can end the whole container. It then comes back, and the work is still in its volume.
      restartPolicy: "Always",
      activeDeadlineSeconds: deadlineOf(config),
      // With 0, the pod's record would go before its processes do, and its network policy with the record.
      terminationGracePeriodSeconds: 1,
      nodeSelector: { "kubernetes.io/os": "linux", "kubernetes.io/arch": image.arch },
      securityContext: {
        runAsNonRoot: true,
        runAsUser: 1000,
        runAsGroup: 1000,
        seccompProfile: { type: "RuntimeDefault" },
      },
      volumes: role === "sandbox" ? volumes : [],
      containers: [
        {
          name: CONTAINER,
          image: image.name,
          workingDir: "/",
          securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: ["ALL"] } },
          ...(role === "sandbox" ? sandboxParts(config) : PROBE_PARTS),
        },
      ],
    },
  };
}
