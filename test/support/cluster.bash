# shellcheck shell=bash
# A namespace on the cluster of .ci/cluster.sh for each test. The kit gets the role in templates/kubernetes.yaml, and no more.

admin() { "$TEST_CLUSTER/bin/kubectl" --kubeconfig "$TEST_CLUSTER/state/kubeconfig" --cache-dir "$BATS_FILE_TMPDIR/cache" -n "$NAMESPACE" "$@"; }

use_cluster() {
  [ -n "${TEST_CLUSTER-}" ] || skip "needs the Kubernetes cluster from .ci/cluster.sh"
  NAMESPACE=test-$BATS_TEST_NUMBER-$RANDOM
  PATH=$TEST_CLUSTER/bin:$PATH
  unset DOCKER_CONFIG KUBERNETES_SERVICE_HOST
  export KUBECONFIG=$HOME/kubeconfig AGENT_SANDBOX=kubernetes AGENT_IMAGE=localhost:5000/sandbox:test AGENT_MEMORY=512m AGENT_KUBE_REQUESTS=cpu=10m
  {
    crane auth login localhost:5000 -u tester -p secret 2>&1
    admin create -f - <<<"{apiVersion: v1, kind: Namespace, metadata: {name: $NAMESPACE, labels: {pod-security.kubernetes.io/enforce: restricted}}}"
    admin create -f "$KIT/templates/kubernetes.yaml"
    admin create secret docker-registry pull --from-file ".dockerconfigjson=$HOME/.docker/config.json"
    eventually admin patch serviceaccount default -p '{"imagePullSecrets": [{"name": "pull"}]}'
  } >/dev/null
  cat >"$KUBECONFIG" <<YAML
current-context: test
contexts: [{name: test, context: {cluster: test, user: kit, namespace: $NAMESPACE}}]
clusters: [{name: test, cluster: {server: "$(admin config view -o 'jsonpath={..server}')", certificate-authority: $TEST_CLUSTER/state/admin.crt}}]
users: [{name: kit, user: {token: $(admin create token nightcrew)}}]
YAML
}

# Once $SYNC/blip exists, the next relay fails to connect.
flaky_kubectl() {
  mkdir "$SYNC/bin"
  install /dev/stdin "$SYNC/bin/kubectl" <<SH
#!/bin/sh
case "\$*" in *NIGHTCREW_ENTER*) ! rm "$SYNC/blip" 2>/dev/null || exit 1 ;; esac
exec "$TEST_CLUSTER/bin/kubectl" "\$@"
SH
  PATH=$SYNC/bin:$PATH
}

# The cluster has no network plugin that enforces policies. This stands in for one, in the cluster's own network:
# `enforce ROLE DELAY` cuts off each pod with that role, that many seconds after it has got its address.
enforce() {
  mkfifo "$SYNC/addresses"
  kubectl get pods --kubeconfig "$TEST_CLUSTER/state/kubeconfig" -n "$NAMESPACE" -l "nightcrew/role=$1" --watch \
    -o 'jsonpath={.metadata.name} {.status.podIP}{"\n"}' >"$SYNC/addresses" 2>/dev/null 3>&- &
  SERVERS="${SERVERS-} $!"
  local pod address seen=
  while read -r pod address; do
    [[ $address && $seen != *"<$address>"* ]] || continue
    seen+="<$address>"
    cut_off "$pod" "$address" "$2" &
  done <"$SYNC/addresses" >/dev/null 2>&1 3>&- &
}

# After a delay, it first notes in $SYNC/before-policy how many relays the pod has already.
cut_off() {
  [ "$3" = 0 ] || { sleep "$3" && admin exec "$1" -- pgrep -c nightcrew-relay >>"$SYNC/before-policy"; } || true
  nsenter --net="$TEST_CLUSTER/net" ip rule add from "$2" prohibit
}

# The names of the pods that are not on their way out. Arguments go to `kubectl get`.
pods() { admin get pods "$@" -o 'go-template={{range .items}}{{if not .metadata.deletionTimestamp}}{{.metadata.name}} {{end}}{{end}}' | xargs; }

sandbox_pods() { pods -l nightcrew/role=sandbox; }
