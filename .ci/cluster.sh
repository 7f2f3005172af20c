#!/usr/bin/env bash
# A real Kubernetes cluster of one node, with a registry, for test/kubernetes.bats. Run as root, after .ci/engines.sh.
#   .ci/cluster.sh install   then   . /var/tmp/nightcrew-cluster/env
#   .ci/cluster.sh start|running|stop
# A kubelet that runs as root changes the machine's kernel settings. So all of it runs as an ordinary user, in
# namespaces of its own, where it also has no way to any other network.
set -euo pipefail
umask 022

dir=/var/tmp/nightcrew-cluster
state=$dir/state
node_ip=10.88.0.1
# Both serve the same files. The first wants a login, and the second does not.
private=localhost:5000 public=localhost:5001

# Unpacked and not installed, since Debian's registry package would start a service on every interface.
fetch_programs() {
  [ -e "$dir/programs/done" ] && return
  rm -rf "$dir/programs"
  micromamba create -y -q -p "$dir/programs" --override-channels -c conda-forge \
    etcd crane=0.21 kubernetes-{server,node,client}=1.34
  (cd "$dir/programs" && apt-get download -qq docker-registry containernetworking-plugins 2>&1 | sed '/^W: /d')
  for package in "$dir"/programs/*.deb; do dpkg -x "$package" "$dir/programs"; done
  touch "$dir/programs/done"
}

save_images() {
  local id
  id=$(docker image inspect --format '{{.Id}}' "$TEST_IMAGE")
  [ "$(cat "$dir/images/id" 2>/dev/null)" = "$id" ] && return
  rm -rf "$dir/images" && mkdir -p "$dir/images"
  docker save "$TEST_IMAGE" >"$dir/images/sandbox.tar"
  tar -C /usr/bin -ch catatonit | docker import -c 'ENTRYPOINT ["/catatonit", "-P"]' - localhost/nightcrew-test:pause >/dev/null
  docker save localhost/nightcrew-test:pause >"$dir/images/pause.tar"
  echo "$id" >"$dir/images/id"
}

# The tests' kubectl and crane, which run in the cluster's network.
write_clients() {
  mkdir -p "$dir/bin"
  for program in kubectl crane; do
    printf '#!/bin/sh\nexec nsenter --net=%s %s "$@"\n' "$dir/net" "$dir/programs/bin/$program" | install /dev/stdin "$dir/bin/$program"
  done
  echo "export TEST_CLUSTER=$dir" >"$dir/env"
}

write_settings() {
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -keyout admin.key -out admin.crt \
    -subj /O=system:masters/CN=admin -addext "subjectAltName=IP:$node_ip" 2>/dev/null
  kubectl config set-cluster test --server "https://$node_ip:6443" --certificate-authority admin.crt --embed-certs
  kubectl config set-credentials admin --client-certificate admin.crt --client-key admin.key
  kubectl config set-context test --cluster test --user admin
  kubectl config use-context test
  # shellcheck disable=SC2016 # a bcrypt salt
  perl -e 'print "tester:", crypt("secret", q($2b$04$) . "." x 22), "\n"' >logins
  mkdir network
  # With ptp, traffic between pods is routed, so that a test can put a firewall rule in its way.
  cat >network/pods.conflist <<JSON
{"cniVersion": "1.0.0", "name": "pods", "plugins": [{"type": "ptp", "ipam": {"type": "host-local", "subnet": "10.89.0.0/16"}}]}
JSON
  cat >containerd.toml <<TOML
version = 2
root = "$state/containerd"
disabled_plugins = ["io.containerd.internal.v1.opt"]
[plugins."io.containerd.grpc.v1.cri"]
cni = { bin_dir = "$dir/programs/usr/lib/cni", conf_dir = "$state/network" }
sandbox_image = "localhost/nightcrew-test:pause"
disable_apparmor = true
disable_cgroup = true
restrict_oom_score_adj = true
TOML
  cat >kubelet.yaml <<YAML
kind: KubeletConfiguration
apiVersion: kubelet.config.k8s.io/v1beta1
authentication: { x509: { clientCAFile: $state/admin.crt } }
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
volumePluginDir: $state/volume-plugins
# What an ordinary user cannot do, or should not do to this machine.
featureGates: { KubeletInUserNamespace: true }
cgroupsPerQOS: false
enforceNodeAllocatable: []
failSwapOn: false
makeIPTablesUtilChains: false
oomScoreAdj: 0
resolvConf: ""
# However full the machine's disk is.
evictionHard: { memory.available: 50Mi }
imageGCHighThresholdPercent: 100
YAML
  echo "{version: 0.1, log: {level: error}, storage: {filesystem: {rootdirectory: $state/registry}, delete: {enabled: true}}}" >registry.yaml
}

daemon() { "$@" >>"$state/$1.log" 2>&1 & }
retry() { until "$@" >>"$state/tries.log" 2>&1; do sleep 0.3; done; }

# Process 1 of the cluster's namespaces. When it ends, so does every daemon, pod and mount.
be_the_node() {
  cd "$state"
  for folder in /run /var/lib /var/log; do mount -t tmpfs tmpfs "$folder"; done
  mount --make-rshared /
  hostname node
  ip link set lo up
  ip address add "$node_ip/32" dev lo
  write_settings

  daemon etcd --data-dir /var/lib/etcd
  daemon containerd --config containerd.toml
  REGISTRY_HTTP_ADDR=$public daemon docker-registry serve registry.yaml
  REGISTRY_HTTP_ADDR=$private REGISTRY_AUTH='{htpasswd: {realm: test, path: logins}}' daemon docker-registry serve registry.yaml
  daemon kube-apiserver --advertise-address "$node_ip" --etcd-servers http://127.0.0.1:2379 --authorization-mode RBAC \
    --client-ca-file admin.crt --tls-cert-file admin.crt --tls-private-key-file admin.key \
    --kubelet-client-certificate admin.crt --kubelet-client-key admin.key --kubelet-preferred-address-types InternalIP \
    --service-account-issuer test --service-account-key-file admin.crt --service-account-signing-key-file admin.key \
    --service-cluster-ip-range 10.90.0.0/24
  retry ctr --namespace k8s.io images import "$dir/images/pause.tar"
  retry crane push "$dir/images/sandbox.tar" "$public/sandbox:test"
  retry kubectl get --raw /readyz
  daemon kube-scheduler --kubeconfig kubeconfig --leader-elect=false --secure-port 0
  daemon kube-controller-manager --kubeconfig kubeconfig --leader-elect=false --secure-port 0 \
    --controllers serviceaccount,resourcequota,nodelifecycle
  daemon kubelet --kubeconfig kubeconfig --config kubelet.yaml --root-dir "$state/kubelet" --node-ip "$node_ip"
  retry kubectl wait --for condition=Ready node/node
  retry kubectl get serviceaccount default
  touch ready
  # In case a test run is killed before it stops the cluster.
  sleep 1800
}

# Process 1 is the child of the process whose id was noted, if that id has not gone to a stranger.
node_pid() {
  local parent
  parent=$(cat "$dir/pid" 2>/dev/null) && ps -o args= -p "$parent" | grep -qF "$dir/node.sh" && pgrep -P "$parent"
}

stop() {
  local pid
  if pid=$(node_pid); then
    kill -KILL "$pid"
    timeout 30 tail --pid "$pid" -s 0.1 -f /dev/null
  fi
  rm -rf "$state" "$dir/net" "$dir/pid"
}

start() {
  stop
  install -d -o "$TEST_USER" "$state"
  # The checkout may be where that user cannot read.
  install "$0" "$dir/node.sh"
  setpriv --reuid "$TEST_USER" --regid "$TEST_USER" --init-groups \
    env -i -C / HOME="$state" KUBECONFIG="$state/kubeconfig" PATH="$dir/programs/bin:$dir/programs/usr/bin:/usr/sbin:/usr/bin:/sbin:/bin" \
    unshare --user --map-root-user --map-auto --mount --net --uts --ipc --pid --mount-proc --kill-child \
    "$dir/node.sh" node >"$dir/node.log" 2>&1 </dev/null &
  echo $! >"$dir/pid"
  until [ -e "$state/ready" ]; do
    if ((SECONDS > 180)) || ! kill -0 $! 2>/dev/null; then
      tail -n 5 "$dir/node.log" "$state"/*.log >&2 || true
      stop
      return 1
    fi
    sleep 0.2
  done
  ln -s "/proc/$(node_pid)/ns/net" "$dir/net"
}

case ${1-} in
  install)
    mkdir -p "$dir"
    fetch_programs
    save_images
    write_clients
    ;;
  start | stop) "$1" ;;
  running) node_pid >/dev/null ;;
  node) [ $$ = 1 ] && be_the_node ;;
  *)
    echo "usage: .ci/cluster.sh install|start|running|stop" >&2
    exit 1
    ;;
esac
