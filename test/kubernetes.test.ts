// What the Kubernetes backend makes of policies, statuses and names that the test cluster does not produce.

import assert from "node:assert/strict";
import test from "node:test";
import { parseAllDocuments } from "yaml";
import { loadConfig } from "../lib/config/config.ts";
import { kitFile } from "../lib/kit.ts";
import { deadlineOf, labelsOf, PROBE_PORT, resourcesOf } from "../lib/kubernetes/manifest.ts";
import { gapIn } from "../lib/kubernetes/policies.ts";
import { pinned, stateOf } from "../lib/kubernetes/status.ts";

const template = parseAllDocuments(kitFile("templates/kubernetes.yaml"))
  .map((document) => document.toJS())
  .filter(({ kind }) => kind === "NetworkPolicy");
const labels = labelsOf("sandbox", "abc");
const configWith = (env) => loadConfig("/nowhere", env);

test("the template cuts sandboxes off, and any policy that selects them with a rule undoes that", () => {
  assert.equal(gapIn(template, labels), undefined);
  assert.deepEqual(template[1].spec.ingress, [{ ports: [{ port: PROBE_PORT }] }]);
  assert.match(gapIn(template.slice(1), labels), /no NetworkPolicy denies its sandboxes egress/);

  const gapWith = (podSelector, rules = { policyTypes: ["Egress"], egress: [{ ports: [{ port: 53 }] }] }) =>
    gapIn([...template, { metadata: { name: "more" }, spec: { podSelector, ...rules } }], labels);
  assert.match(gapWith({}), /more allows its sandboxes some egress/);
  assert.match(gapWith({}, { policyTypes: ["Ingress"], ingress: [{}] }), /more allows its sandboxes some ingress/);
  assert.equal(gapWith({}, { policyTypes: ["Ingress"], egress: [{}] }), undefined);
  assert.equal(gapWith({ matchLabels: { app: "shop" } }), undefined);
  for (const [key, operator, values, isSelected] of [
    ["nightcrew/role", "In", ["sandbox"], true],
    ["nightcrew/role", "In", ["probe"], false],
    ["nightcrew/role", "NotIn", ["sandbox"], false],
    ["app", "NotIn", ["shop"], true],
    ["nightcrew/role", "Exists", undefined, true],
    ["app", "Exists", undefined, false],
    ["nightcrew/role", "DoesNotExist", undefined, false],
    ["app", "DoesNotExist", undefined, true],
  ])
    assert.equal(Boolean(gapWith({ matchExpressions: [{ key, operator, values }] })), isSelected, `${key} ${operator}`);
});

test("a pod that its node has evicted is gone, and one that no node has room for is waited for", () => {
  const state = (status) => stateOf({ metadata: {}, status });
  assert.deepEqual(state({ phase: "Failed", reason: "Evicted", message: "The node was low on resource: memory. " }), {
    is: "gone",
    why: "Evicted: The node was low on resource: memory.",
  });
  assert.deepEqual(state({ phase: "Pending", conditions: [{ status: "False", reason: "Unschedulable" }] }), {
    is: "starting",
    why: "Unschedulable",
  });
});

test("a container that keeps exiting, as one for another processor does, is not waited for", () => {
  const containerStatuses = [{ name: "main", state: { waiting: { reason: "CrashLoopBackOff" } } }];
  assert.equal(stateOf({ metadata: {}, status: { phase: "Running", containerStatuses } }).is, "broken");
});

test("an image is pinned only to a digest that can be pulled under its own name", () => {
  assert.equal(pinned("r.io:5000/a/b:1", "r.io:5000/a/b@sha256:1"), "r.io:5000/a/b@sha256:1");
  assert.equal(pinned("r.io:5000/a/b", "r.io:5000/a/b@sha256:1"), "r.io:5000/a/b@sha256:1");
  assert.equal(pinned("node:22", "docker.io/library/node@sha256:1"), "docker.io/library/node@sha256:1");
  assert.equal(pinned("node:22", "docker-pullable://node@sha256:1"), "node@sha256:1");
  assert.equal(pinned("mine:1", "docker.io/library/import-2025-01-01@sha256:1"), undefined);
  assert.equal(pinned("mine:1", "sha256:1"), undefined);
});

test("a pod's requests follow the settings, and its deadline never cuts a pass short", () => {
  assert.deepEqual(resourcesOf(configWith({ AGENT_KUBE_REQUESTS: "cpu=2" })), {
    requests: { cpu: "2", memory: "2048Mi" },
    limits: { memory: "8192Mi" },
  });
  assert.equal(deadlineOf(configWith({ AGENT_KUBE_DEADLINE: "60" })), 2700 + 3600 + 600);
  assert.throws(() => configWith({ AGENT_KUBE_REQUESTS: "memory=4g" }), /"memory=4g" is not one/);
  // With no host, crane would push to Docker Hub.
  for (const typed of ["team/layers", "r.io/layers:1"])
    assert.throws(() => configWith({ AGENT_KUBE_REGISTRY: typed }), /must be a host and a repository/);
});
