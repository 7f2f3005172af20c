// What make agent-doctor says of a cluster.

import { type Finding, fail, warn } from "../doctor/check.ts";
import type { Run } from "../run.ts";
import { partsOf } from "./backend.ts";
import { list } from "./kubectl.ts";

const ok = (text: string): Finding => ({ verdict: "ok", text });

/** What no run can do without. */
const NEEDS = ["create pods", "get pods", "list pods", "delete pods", "create pods --subresource=exec"];

/** A sandbox starts without the right to delete it, so a start alone does not show that all is well. */
export async function checkAccess(run: Run): Promise<Finding> {
  const { cluster } = (await partsOf(run)).pods;
  await list(cluster, "pods", "-l", "nightcrew/role=probe");
  const answers = await Promise.all(
    NEEDS.map((need) => cluster.sh.ok`${cluster.kubectl} auth can-i ${need.split(" ")}`),
  );
  const lacking = NEEDS.filter((_, i) => !answers[i]);
  if (lacking.length === 0) return ok(`you can run pods in ${cluster.place}`);
  return fail(`in ${cluster.place} you cannot ${lacking.join(", ")}; get the role in templates/kubernetes.yaml`);
}

/** For once a sandbox has started, which has proved whatever the user has not waived. */
export function guarantees({ config: { AGENT_KUBE_ACCEPT: accepted, AGENT_KUBE_REGISTRY: registry } }: Run): Finding[] {
  const network = accepted.includes("open-network")
    ? warn("agents may reach the cluster's network and beyond; remove open-network from AGENT_KUBE_ACCEPT to check")
    : ok("NetworkPolicy is enforced: a sandbox cannot reach a pod that another pod can");
  if (!registry) return [network, ok("each pod clones and runs setup; AGENT_KUBE_REGISTRY would keep a warm layer")];
  if (accepted.includes("open-registry"))
    return [network, warn(`warm layers hold your source, and nothing checks who can read ${registry}`)];
  return [network, ok(`warm layers go to ${registry}, which needs a login, and which the cluster can pull from`)];
}
