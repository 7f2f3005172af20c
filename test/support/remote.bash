# shellcheck shell=bash
# Docker as a remote engine, after support/project and support/engines: reached over TLS, and blind to the launcher's files.

# After new_project. `on_machine` then runs a command on a "machine": a mount and process namespace in which the
# test's folder and the kit appear under $MACHINE. For the daemon, those folders are empty.
use_remote_docker() {
  use_backend bwrap
  use_backend docker
  LOCAL_HOST=$DOCKER_HOST NETWORK=$BATS_TEST_TMPDIR/tls MACHINE=$BATS_FILE_TMPDIR/machine DISK=$BATS_TEST_TMPDIR
  mkdir -p "$NETWORK" "$MACHINE"/{disk,kit}
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 1 -subj /CN=engine \
    -addext subjectAltName=IP:127.0.0.1 -keyout "$NETWORK/key.pem" -out "$NETWORK/cert.pem" 2>/dev/null
  cp "$NETWORK/cert.pem" "$NETWORK/ca.pem"
  serve node "$KIT/test/support/tls-front.mjs" "${DOCKER_HOST#unix://}" "$NETWORK"
  export DOCKER_HOST=tcp://127.0.0.1:$PORT DOCKER_TLS_VERIFY=1 DOCKER_CERT_PATH=$NETWORK
}

# [DISK=folder] on_machine COMMAND... Each DISK is another machine, with the same paths and the same user.
on_machine() {
  bwrap --dev-bind / / --bind "$DISK" "$MACHINE/disk" --bind "$KIT" "$MACHINE/kit" --unshare-pid --proc /proc \
    --die-with-parent --chdir "$MACHINE/kit" env HOME="$MACHINE/disk/home" TMPDIR="$MACHINE/disk/sync" \
    REPO="$MACHINE/disk/project" "$@"
}

there() { on_machine make -s --no-print-directory "$@"; }

# For teardown. The project's name on the engine is made from its path on the machine.
leave_remote() {
  local disk
  if [ -n "${MACHINE-}" ]; then
    export DOCKER_HOST=$LOCAL_HOST
    unset DOCKER_TLS_VERIFY DOCKER_CERT_PATH
    for disk in "$BATS_TEST_TMPDIR" "$BATS_TEST_TMPDIR/other"; do
      [ ! -d "$disk" ] || remove_from_engine "$(DISK=$disk id_there engineId)"
    done
    remove_from_engine "$(id_there projectId)"
  fi
  BACKEND='' leave_backend
}

id_there() {
  on_machine node -r tsx/cjs -p "({ ...require('./lib/sandboxes/backend.ts'), ...require('./lib/sandboxes/engine.ts') }).$1(process.env.REPO + '/.git')"
}

# Kills all that runs on the machine of a background job.
end_machine() {
  local pid=$1
  until [ "$(ps -o comm= -p "$pid")" = bwrap ]; do pid=$(pgrep -P "$pid") || return; done
  kill -KILL "$pid"
  wait "$1" || true
}
