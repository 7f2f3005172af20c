// kubectl, tied to one context and one namespace.

import { delimiter, resolve } from "node:path";
import type { Config } from "../config/config.ts";
import { CREDENTIALS } from "../config/secrets.ts";
import { Failure, lastLine, Outage } from "../failure.ts";
import { CWD } from "../kit.ts";
import { NotInstalled } from "../sandboxes/backend.ts";
import { type Env, hostEnv, type Result, type Shell, shell } from "../shell.ts";

export interface Cluster {
  /** The program and its flags. */
  kubectl: string[];
  sh: Shell;
  /** For messages: "namespace agents of staging". */
  place: string;
}

/** What kubectl, crane and the clouds' login helpers read. */
const LOGINS =
  /^(KUBE|DOCKER_CONFIG$|REGISTRY_AUTH_FILE$|AWS_|CLOUDSDK_|GOOGLE_APPLICATION_|AZURE_|AAD_|OCI_|DIGITALOCEAN_|TELEPORT_|DBUS_SESSION|SSL_CERT_|(https?|no)_proxy$)/i;

export function loginEnv(): Env {
  const env = Object.fromEntries(Object.entries(hostEnv(LOGINS)).filter(([name]) => !CREDENTIALS.includes(name)));
  const files = env.KUBECONFIG?.split(delimiter).filter(Boolean) ?? [];
  // kubectl does not run in the folder where make did.
  return { ...env, KUBECONFIG: files.map((file) => resolve(CWD, file)).join(delimiter) };
}

/** The context is read once, so that `kubectl config use-context` does not move a run to another cluster. */
export async function findCluster({ AGENT_KUBE_CONTEXT, AGENT_KUBE_NAMESPACE }: Config): Promise<Cluster> {
  const sh = shell({ env: loginEnv(), seconds: 60 });
  const view = await sh.try`kubectl config view --minify -o json ${flag("context", AGENT_KUBE_CONTEXT)}`;
  if (view.code === 127) throw new NotInstalled("kubectl");
  // In a pod, kubectl uses that pod's service account and needs no kubeconfig.
  if (view.code !== 0 && (AGENT_KUBE_CONTEXT || !sh.env.KUBERNETES_SERVICE_HOST))
    throw new Failure(`kubectl has no context to use (${complaintOf(view)}); check KUBECONFIG and AGENT_KUBE_CONTEXT`);
  const found = view.code === 0 ? JSON.parse(view.stdout).contexts[0] : undefined;
  const namespace = AGENT_KUBE_NAMESPACE || (found && (found.context.namespace || "default"));
  return {
    sh,
    kubectl: ["kubectl", ...flag("context", found?.name), ...flag("namespace", namespace)],
    place: found ? `namespace ${namespace} of ${found.name}` : "this pod's cluster",
  };
}

function flag(name: string, value?: string): string[] {
  return value ? [`--${name}=${value}`] : [];
}

export function complaintOf({ stderr, code }: Result): string {
  const line = lastLine(stderr.replace(/^command terminated with exit code.*/m, ""));
  return line.replace(/^error( from server[^:]*)?: (error when creating "STDIN": )?/i, "") || `exit code ${code}`;
}

/** No ticket is to blame for what a cluster refuses. */
export function refusal({ place }: Cluster, result: Result): Outage {
  const complaint = complaintOf(result);
  if (/cannot \w+ resource/.test(complaint))
    return new Outage(`${complaint}; give that user the role in templates/kubernetes.yaml`);
  if (/\((Forbidden|NotFound|Invalid|BadRequest)\)|is invalid/.test(result.stderr))
    return new Outage(`${place} refused: ${complaint}`);
  return new Outage(`cannot reach ${place} (${complaint}); check KUBECONFIG, AGENT_KUBE_CONTEXT and your login`);
}

/** `kubectl get`. One that is asked for by name and is not there gives nothing. */
export async function get<T>(cluster: Cluster, ...what: string[]): Promise<T | undefined> {
  const result = await cluster.sh.try`${cluster.kubectl} get ${what} --ignore-not-found -o json`;
  if (result.code !== 0) throw refusal(cluster, result);
  return result.stdout.trim() ? JSON.parse(result.stdout) : undefined;
}

export async function list<T>(cluster: Cluster, ...what: string[]): Promise<T[]> {
  return (await get<{ items: T[] }>(cluster, ...what))?.items ?? [];
}
