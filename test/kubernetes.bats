#!/usr/bin/env bats
# AGENT_SANDBOX=kubernetes, on a real cluster, in namespaces that enforce the "restricted" Pod Security level.

load support/project
load support/engines
load support/cluster

# An idle cluster still uses the processor, so it is up only for this file. One that is running already is someone's.
setup_file() {
  if [ -z "${TEST_CLUSTER-}" ] || "$KIT/.ci/cluster.sh" running; then return; fi
  export HAS_STARTED=1
  "$KIT/.ci/cluster.sh" start 3>&-
}
teardown_file() { [ -z "${HAS_STARTED-}" ] || "$KIT/.ci/cluster.sh" stop; }

setup() {
  new_project
  use_cluster
}
teardown() { leave_backend; }

# The agent commits, says so in its log, and never ends.
slow_agent() {
  agent <<'SH'
  implement:*) save "pass$(git rev-list --count main..).txt" ok && echo at-work && sleep 300 ;;
SH
}
has_begun() { sleep 0.4 && [ "$(logs implement | grep -c at-work)" = "$1" ]; }

quota() {
  admin create quota room --hard "pods=$1" --dry-run=client -o yaml | admin apply -f -
  eventually quota_is "$1"
}
quota_is() { [ "$(admin get quota room -o 'jsonpath={.status.hard.pods}')" = "$1" ]; }

@test "Kubernetes keeps the contract, with layers in a registry" {
  cd "$KIT"
  AGENT_KUBE_ACCEPT=open-network AGENT_KUBE_REGISTRY=localhost:5000/$NAMESPACE REPO=$PROJECT \
    node --import tsx --test --test-reporter=spec --test-timeout=160000 test/support/contract.ts
  same "$(crane ls "localhost:5000/$NAMESPACE" | grep -vc ^sandbox-)" 0
}

@test "the demo's tickets land on Kubernetes, with no registry" {
  TMPDIR=$BATS_TEST_TMPDIR AGENT_KUBE_ACCEPT=open-network run -0 make -s -C "$KIT" demo
  has "$output" "That was the real loop, in the kubernetes sandbox"
  PROJECT=$(sed -n 's/^ *make agent-queue REPO=//p' <<<"$output")
  same "$(landed | xargs -n 1 | sort | xargs)" "1 2 3 4 5 6 7 8"
  same "$(pods)" ""
}

@test "promise 3: a cluster that does not enforce NetworkPolicy is refused, and so is one where that cannot be told" {
  ticket 1
  run ! mk agent-run
  has "$output" "does not enforce NetworkPolicy"
  has "$output" "AGENT_KUBE_ACCEPT=open-network"

  admin create -f - <<<'{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: lax}, spec: {podSelector: {}, policyTypes: [Egress], egress: [{}]}}'
  run ! mk agent-run
  has "$output" "the NetworkPolicy lax allows its sandboxes some egress"
  admin delete networkpolicy lax

  enforce probe 0
  run ! mk agent-run
  has "$output" "one probe pod does not reach another"
  same "$(queue_field 1 state) $(git branch --list 'agent/*')$(pods)" "ready "
}

@test "a dropped stream, a deleted pod and a full quota cost no attempt, a crash loses no work, and a late policy is waited for" {
  enforce sandbox 1
  ticket 1
  slow_agent
  flaky_kubectl
  in_background run.ts AGENT_REPAIRS=0
  eventually has_begun 1
  # shellcheck disable=SC2016 # for the pod's shell
  same "$(admin exec "$(sandbox_pods)" -- sh -c 'id -u; grep -E "^(CapBnd|NoNewPrivs|Seccomp):" /proc/self/status; [ ! -e /run/secrets ] || echo token' | xargs)" \
    "1000 CapBnd: 0000000000000000 NoNewPrivs: 1 Seccomp: 2"

  # The first try to get back in fails too.
  touch "$SYNC/blip"
  kill -KILL "$(pgrep -P "$PID" -f NIGHTCREW_ENTER)"
  eventually has_begun 2
  [ ! -e "$SYNC/blip" ]

  # The probe goes too, as when a node is drained.
  quota 0
  admin delete pods --all --wait=false
  eventually grep "waiting for a pod.*exceeded quota" "$SYNC/out"
  quota 2
  eventually has_begun 3

  # Its pod and its probe now fill the quota. Another checkout's launcher leaves both alone.
  kill -KILL "$PID"
  wait "$PID" || true
  left=$(pods)
  git clone -q . ../other
  mk agent-clean REPO="$BATS_TEST_TMPDIR/other"
  same "$(pods)" "$left"

  agent </dev/null
  run -0 mk agent-run AGENT_REPAIRS=0
  has "$output" "collecting the implement that was cut short"
  same "$(landed): $(git ls-files '*.txt' | xargs)" "1: 1.txt hello.txt pass0.txt pass1.txt"
  same "$(pods)" ""
  same "$(sort -u "$SYNC/before-policy")" 0
}

# bats test_tags=long
@test "promise 1: a layer in the registry spares setup, never gives a stale green, and is built again once it is gone, here for a shell" {
  export AGENT_KUBE_ACCEPT=open-network AGENT_KUBE_REGISTRY=localhost:5000/$NAMESPACE
  # shellcheck disable=SC2016 # for the sandbox's shell
  printf '%s\n' 'AGENT_SETUP=echo installing; touch $(sed "s|^|$HOME/|" requirements.txt)' AGENT_SETUP_INPUTS=requirements.txt \
    'GATE_TEST=test -e ~/needed' >agent.config
  printf '%s\n' needed other >requirements.txt
  commit
  has "$(mk gates)" green
  same "$(logs setup | grep -cx installing)" 1

  layer=$AGENT_KUBE_REGISTRY:$(crane ls "$AGENT_KUBE_REGISTRY" | grep -v ^sandbox-)
  crane delete "$(crane digest --full-ref "$layer")"
  ticket 1
  kit_script desk/shell.ts N=1 <<<'echo other >requirements.txt && git commit -qam "Drop a dependency"'
  mk agent-down N=1
  same "$(logs setup | grep -cx installing)" 2
  run ! mk gates N=1
  has "$output" "test failed"

  run ! mk gates AGENT_KUBE_REGISTRY="localhost:5001/$NAMESPACE-open"
  has "$output" "can be read with no login"
  same "$(crane ls "localhost:5001/$NAMESPACE-open" | grep -vc ^sandbox-)" 0
}

# bats test_tags=long
@test "the doctor passes a good cluster, and a run names an unreachable one or a missing image before it claims a ticket" {
  ticket 1
  enforce sandbox 0
  run mk agent-doctor
  has "$output" "you can run pods in namespace $NAMESPACE of test"
  has "$output" "NetworkPolicy is enforced"
  lacks "$output" FAIL

  run ! mk agent-run AGENT_IMAGE=localhost:5000/sandbox:typo
  has "$output" "cannot pull localhost:5000/sandbox:typo"
  run ! mk agent-run AGENT_KUBE_NAMESPACE=default
  has "$output" "the role in templates/kubernetes.yaml"
  # Nothing listens there, in the cluster's own network.
  sed -i s/:6443/:6444/ "$KUBECONFIG"
  run ! mk agent-run
  has "$output" "cannot reach namespace $NAMESPACE of test"
  same "$(queue_field 1 state) $(git branch --list 'agent/*')$(pods)" "ready "
}
