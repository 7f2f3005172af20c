// Reads a namespace's NetworkPolicies. They add up, so one that allows something undoes the one that denies all.

type Labels = Record<string, string>;

interface Selector {
  matchLabels?: Labels;
  matchExpressions?: { key: string; operator: string; values?: string[] }[];
}

export interface Policy {
  metadata: { name: string };
  spec: { podSelector?: Selector; policyTypes: string[]; ingress?: object[]; egress?: object[] };
}

function selects({ matchLabels = {}, matchExpressions = [] }: Selector, labels: Labels): boolean {
  return (
    Object.entries(matchLabels).every(([key, value]) => labels[key] === value) &&
    matchExpressions.every(({ key, operator, values }) => {
      const isMet = key in labels && (operator.includes("Exist") || Boolean(values?.includes(labels[key] ?? "")));
      return isMet !== ["NotIn", "DoesNotExist"].includes(operator);
    })
  );
}

/** Why a pod with these labels would not be cut off in both directions, with the fix. */
export function gapIn(policies: Policy[], labels: Labels): string | undefined {
  for (const [type, rules] of [
    ["Egress", "egress"],
    ["Ingress", "ingress"],
  ] as const) {
    const binding = policies.filter(
      ({ spec }) => spec.policyTypes.includes(type) && selects(spec.podSelector ?? {}, labels),
    );
    if (binding.length === 0) return `no NetworkPolicy denies its sandboxes ${rules}; apply templates/kubernetes.yaml`;
    const open = binding.find(({ spec }) => spec[rules]?.length);
    if (open)
      return `the NetworkPolicy ${open.metadata.name} allows its sandboxes some ${rules}; make that one leave them out`;
  }
}
