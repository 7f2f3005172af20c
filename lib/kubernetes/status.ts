// What a pod's status means for the kit.

import { CONTAINER } from "./manifest.ts";

interface Why {
  reason?: string;
  message?: string;
}

export interface Pod {
  metadata: { name: string; labels: Record<string, string>; deletionTimestamp?: string };
  spec: { containers: { image: string }[] };
  status: Why & {
    phase: string;
    podIP?: string;
    conditions?: (Why & { status: string })[];
    containerStatuses?: { name: string; imageID: string; state: { running?: object; waiting?: Why } }[];
  };
}

export type State = { is: "running" } | { is: "starting" | "gone" | "imageless" | "broken"; why: string };

/** The kubelet has tried to pull by then. Its first failure alone may be a registry's hiccup. */
const NO_IMAGE = /^(ImagePullBackOff|InvalidImageName|ErrImageNeverPull)$/;
const BROKEN = /^(CreateContainerConfigError|CreateContainerError|RunContainerError|CrashLoopBackOff)$/;

const inWords = ({ reason, message }: Why): string => [reason, message?.trim()].filter(Boolean).join(": ");

export function containerOf(pod?: Pod): NonNullable<Pod["status"]["containerStatuses"]>[number] | undefined {
  return pod?.status.containerStatuses?.find(({ name }) => name === CONTAINER);
}

export function stateOf(pod?: Pod): State {
  if (!pod || pod.metadata.deletionTimestamp) return { is: "gone", why: "it was deleted or evicted" };
  const { status } = pod;
  if (["Failed", "Succeeded"].includes(status.phase)) return { is: "gone", why: inWords(status) || "it has ended" };
  const { running, waiting = {} } = containerOf(pod)?.state ?? {};
  if (running && status.podIP) return { is: "running" };
  if (NO_IMAGE.test(waiting.reason ?? "")) return { is: "imageless", why: inWords(waiting) };
  if (BROKEN.test(waiting.reason ?? "")) return { is: "broken", why: inWords(waiting) };
  const unmet = status.conditions?.find((condition) => condition.status === "False") ?? {};
  return { is: "starting", why: inWords(waiting) || inWords(unmet) || status.phase };
}

/** The image by its digest, if the node knows one under this very name. One that was loaded by hand has none. */
export function pinned(name: string, imageId: string): string | undefined {
  const repository = name.replace(/@.*/, "").replace(/:[^/]*$/, "");
  const [known = "", digest] = imageId.replace(/^[\w-]+:\/\//, "").split("@");
  return digest && `/${known}`.endsWith(`/${repository}`) ? `${known}@${digest}` : undefined;
}
