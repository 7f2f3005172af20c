#!/usr/bin/env bash
# Install and start real Docker, Podman and bubblewrap on Debian or Ubuntu, as root, with no image registry.
#   .ci/engines.sh start   then   . /var/tmp/nightcrew-engines/env
#   .ci/engines.sh running
#   .ci/engines.sh stop
set -euo pipefail
# The ordinary user has to read what is installed here.
umask 022

kit=$(cd "$(dirname "$0")/.." && pwd)
dir=/var/tmp/nightcrew-engines
namespace=nightcrew-engines
image=localhost/nightcrew-test:base
npm_image=localhost/nightcrew-test:npm
redis_image=localhost/nightcrew-test:redis
user=nightcrew-test
pause=$dir/run/libpod/tmp/pause.pid
pause_name='(catatonit|podman)'

install_packages() {
  local packages=(openssh-client procps podman catatonit bubblewrap iproute2 debootstrap debian-archive-keyring uidmap shellcheck chromium-headless-shell tmux systemd python3-venv)
  # Docker's own packages conflict with the distribution's.
  command -v dockerd >/dev/null && command -v runc >/dev/null || packages+=(docker.io runc)
  [ "$(dpkg-query -W -f '${Status}\n' "${packages[@]}" 2>/dev/null | grep -c 'ok installed')" = ${#packages[@]} ] && return
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${packages[@]}" >/dev/null
}

# The daemon gets a network namespace of its own, so that it changes no route or firewall rule of the machine.
start_docker() {
  docker info >/dev/null 2>&1 && return
  ip netns exec "$namespace" true 2>/dev/null || { rm -f "/run/netns/$namespace" && ip netns add "$namespace"; }
  ip netns exec "$namespace" ip link set lo up
  rm -rf "$dir/docker.pid" "$dir/exec"
  setsid nsenter --net="/run/netns/$namespace" dockerd --data-root "$dir/data" --exec-root "$dir/exec" \
    --pidfile "$dir/docker.pid" -H "$DOCKER_HOST" --default-ulimit nofile=4096:4096 >"$dir/dockerd.log" 2>&1 </dev/null &
  for _ in $(seq 120); do
    docker info >/dev/null 2>&1 && return
    sleep 0.5
  done
  tail "$dir/dockerd.log" >&2
  return 1
}

# Debian with git, make and this machine's Node: a stand-in for the node image on Docker Hub.
make_image() {
  local root=$dir/rootfs mirror prefix stamp
  stamp="$(node --version) $(npm --version) $(declare -f make_image | cksum)"
  [ "$(cat "$dir/image.stamp" 2>/dev/null)" = "$stamp" ] && docker image inspect "$image" >/dev/null 2>&1 && return
  # shellcheck disable=SC2016 # apt expands this
  mirror=$(apt-get update -qq && apt-get indextargets --format '$(REPO_URI)' 'Release: bookworm' | sed -n 1p)
  prefix=$(dirname "$(dirname "$(node -p process.execPath)")")
  rm -rf "$root"
  debootstrap --variant=minbase --include=git,ca-certificates,make,libstdc++6,procps bookworm "$root" \
    "${mirror:-http://deb.debian.org/debian}" >/dev/null
  mkdir -p "$root/usr/lib/node_modules"
  cp -a "$prefix"/bin/{node,npm,npx} "$root/usr/bin/"
  cp -a "$prefix/lib/node_modules/npm" "$root/usr/lib/node_modules/"
  rm -rf "$root"/var/cache/apt/archives/*.deb "$root"/var/lib/apt/lists/* "$root"/usr/share/{doc,man,locale}/*
  : >"$root/etc/resolv.conf"
  tar -C "$root" -c . | docker import -c 'ENV PATH=/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin' - "$image" >/dev/null
  rm -rf "$root"
  echo "$stamp" >"$dir/image.stamp"
}

# Every adapter's pinned CLI, for bubblewrap. Containers get theirs from docker/Dockerfile's own `npm install`, and
# since the daemon has no network, its base image holds the downloads in npm's cache.
install_clis() {
  local packages stamp
  packages=$(sed -n 's/^# Install: *//p' "$kit"/agents/*.sh | sort -u | xargs)
  stamp="$packages $(docker image inspect --format '{{.Id}}' "$image")"
  [ "$(cat "$dir/clis/stamp" 2>/dev/null)" = "$stamp" ] && docker image inspect "$npm_image" >/dev/null 2>&1 && return
  rm -rf "$dir/clis" "$dir/npm"
  # shellcheck disable=SC2086 # a list of words
  npm_config_allow_scripts=${packages// /,} npm install --global --prefix "$dir/clis" --cache "$dir/npm/.npm" \
    --no-audit --no-fund --loglevel=error $packages
  printf 'offline=true\nregistry=%s\n' "$(npm config get registry)" >"$dir/npm/.npmrc"
  printf 'FROM %s\nCOPY . /root/\n' "$image" >"$dir/npm/Dockerfile"
  docker build -q -t "$npm_image" "$dir/npm" >"$dir/build.log" 2>&1 || { cat "$dir/build.log" >&2 && return 1; }
  docker image prune -f >/dev/null
  rm -rf "$dir/npm"
  echo "$stamp" >"$dir/clis/stamp"
}

# GitHub's runners have the plugin. Debian 12 has only Compose 1, so elsewhere it comes from conda-forge.
install_compose() {
  docker compose version >/dev/null 2>&1 || [ -x "$dir/compose/bin/docker-compose" ] ||
    micromamba create -y -q -p "$dir/compose" --override-channels -c conda-forge docker-compose=5.5.1
}

install_actionlint() {
  command -v actionlint >/dev/null || [ -x "$dir/actionlint/bin/actionlint" ] ||
    micromamba create -y -q -p "$dir/actionlint" --override-channels -c conda-forge actionlint
}

# Debian's Redis on the test image. The daemon has no network, so the packages are installed in a copy of its files.
make_redis_image() {
  local root=$dir/rootfs stamp container
  stamp="$(docker image inspect --format '{{.Id}}' "$image") $(declare -f make_redis_image | cksum)"
  [ "$(cat "$dir/redis.stamp" 2>/dev/null)" = "$stamp" ] && docker image inspect "$redis_image" >/dev/null 2>&1 && return
  rm -rf "$root" && mkdir "$root"
  container=$(docker create "$image" true)
  docker export "$container" | tar -C "$root" -x
  docker rm "$container" >/dev/null
  cp /etc/resolv.conf /etc/hosts "$root/etc/"
  apt-config dump | grep -i '^Acquire::.*proxy' >"$root/etc/apt/apt.conf.d/proxy" || true
  printf '#!/bin/sh\nexit 101\n' | install /dev/stdin "$root/usr/sbin/policy-rc.d"
  DEBIAN_FRONTEND=noninteractive chroot "$root" sh -c \
    'apt-get update -qq && apt-get install -y -qq --no-install-recommends redis-server' >"$dir/build.log" 2>&1 ||
    { cat "$dir/build.log" >&2 && return 1; }
  rm -rf "$root"/var/cache/apt/archives/*.deb "$root"/var/lib/apt/lists/* "$root/etc/apt/apt.conf.d/proxy"
  : >"$root/etc/resolv.conf"
  tar -C "$root" -c . | docker import -c 'ENV PATH=/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin' - "$redis_image" >/dev/null
  rm -rf "$root"
  echo "$stamp" >"$dir/redis.stamp"
}

as_user() {
  setpriv --reuid "$user" --regid "$user" --init-groups env -i -C / PATH="$PATH" HOME="/home/$user" \
    XDG_RUNTIME_DIR="$dir/run" CONTAINERS_CONF="$CONTAINERS_CONF" STORAGE_DRIVER=overlay "$@"
}

# Gives Podman the image that Docker has, unless it has that very one. Arguments: the command that runs Podman.
share_image() {
  local id
  id=$("$@" image inspect --format '{{.Id}}' "$image" 2>/dev/null) || true
  [ "sha256:$id" = "$(docker image inspect --format '{{.Id}}' "$image")" ] && return
  docker save "$image" | "$@" load -q >/dev/null
}

start_podman() {
  printf '[containers]\ndefault_ulimits=["nofile=4096:4096","nproc=4096:4096"]\n[engine]\nruntime="runc"\n' >"$CONTAINERS_CONF"
  share_image podman
  id "$user" >/dev/null 2>&1 || useradd -m "$user"
  # Podman counts on this folder being emptied when its processes are gone, as after a reboot.
  pid_in "$pause" "$pause_name" >/dev/null || rm -rf "$dir/run"
  install -d -m 700 -o "$user" "$dir/run"
  share_image as_user podman
}

# A pid file can outlive its process, so the process's name is checked too.
pid_in() {
  local pid
  pid=$(cat "$1" 2>/dev/null) && ps -o stat=,comm= -p "$pid" | grep -qE "^[^Z]\S* +$2" && echo "$pid"
}

# It waits, since a daemon that is still ending would keep the next one from starting.
end_process() {
  local pid
  pid=$(pid_in "$@") || return 0
  kill "$pid"
  for _ in $(seq 300); do
    ps -o stat= -p "$pid" | grep -qv Z || return 0
    sleep 0.1
  done
}

mkdir -p "$dir"
cat >"$dir/env" <<ENV
export DOCKER_HOST=unix://$dir/docker.sock CONTAINERS_CONF=$dir/containers.conf
export TEST_IMAGE=$image TEST_USER=$user TEST_USER_RUNTIME_DIR=$dir/run
export TEST_CLIS=$dir/clis/bin TEST_NPM_IMAGE=$npm_image TEST_ACTIONLINT=$dir/actionlint/bin
export TEST_REDIS_IMAGE=$redis_image TEST_COMPOSE=$dir/compose/bin TEST_ENGINE_NETWORK=/run/netns/$namespace
ENV
# shellcheck source=/dev/null
. "$dir/env"

case ${1-} in
  start)
    install_packages
    start_docker
    make_image
    start_podman
    install_clis
    install_compose
    install_actionlint
    make_redis_image
    ;;
  running) pid_in "$dir/docker.pid" dockerd >/dev/null ;;
  stop)
    end_process "$dir/docker.pid" dockerd
    end_process "$pause" "$pause_name"
    ;;
  *)
    echo "usage: $kit/.ci/engines.sh start|running|stop" >&2
    exit 1
    ;;
esac
