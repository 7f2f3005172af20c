# shellcheck shell=bash
# Real sandboxes for a test, after `load support/project`. .ci/engines.sh provides the TEST_* variables.

# use_backend NAME, after new_project, sets the project's sandbox or skips the test. NAME is one of:
#   docker  podman  rootless-podman  bwrap  user-bwrap  copying-bwrap  none
# With rootless-podman and user-bwrap, `mk` and `as_user` then run as an ordinary user.
use_backend() {
  BACKEND=${1#*-}
  case $BACKEND in
    docker | podman)
      [ -n "${TEST_IMAGE-}" ] || skip "needs $BACKEND and a test image from .ci/engines.sh"
      export AGENT_IMAGE=$TEST_IMAGE
      unset DOCKER_CONFIG
      ;;
    bwrap) bwrap --unshare-all --ro-bind / / --proc /proc true 2>/dev/null || skip "needs bubblewrap" ;;
  esac
  case $1 in
    rootless-* | user-*) become_user ;;
    copying-*) bwrap_without_overlays ;;
  esac
  export AGENT_SANDBOX=$BACKEND
}

# The agents' real CLIs: on PATH for bubblewrap, and installed by docker/Dockerfile for Docker.
use_clis() {
  [ -n "${TEST_CLIS-}" ] || skip "needs the agent CLIs from .ci/engines.sh"
  PATH=$TEST_CLIS:$PATH
  unset AGENT_IMAGE
  export AGENT_IMAGE_FROM=$TEST_NPM_IMAGE
}

# The checkout may be where that user cannot read, so the run gets one copy of the kit.
become_user() {
  [ -n "${TEST_USER-}" ] || skip "needs root, and an ordinary user from .ci/engines.sh"
  local copy=$BATS_FILE_TMPDIR/kit
  if [ ! -d "$copy" ]; then
    mkdir "$copy"
    cp -RL "$KIT"/{Makefile,*.json,agents,docker,lib,prompts,scripts,test} "$copy"
    cp -al "$KIT/node_modules" "$copy" 2>/dev/null || cp -a "$KIT/node_modules" "$copy"
    chmod -R a+rX "$copy"
    chmod a+x "$BATS_RUN_TMPDIR"
  fi
  KIT=$copy RUN_AS=$TEST_USER
  git config --global safe.directory '*'
}

as_user() {
  [ -n "${RUN_AS-}" ] || { "$@"; return; }
  chown -R "$RUN_AS:" "$BATS_TEST_TMPDIR"
  setpriv --reuid "$RUN_AS" --regid "$RUN_AS" --init-groups env USER="$RUN_AS" STORAGE_DRIVER=overlay \
    XDG_RUNTIME_DIR="$TEST_USER_RUNTIME_DIR" XDG_DATA_HOME="/home/$RUN_AS/.local/share" "$@"
}

mk() { as_user make -s --no-print-directory -C "$KIT" REPO="$PROJECT" "$@"; }

# program NAME makes the script on stdin the first NAME on PATH.
program() {
  mkdir -p "$BATS_TEST_TMPDIR/bin"
  { echo '#!/bin/sh' && cat; } >"$BATS_TEST_TMPDIR/bin/$1"
  chmod +x "$BATS_TEST_TMPDIR/bin/$1"
  PATH=$BATS_TEST_TMPDIR/bin:$PATH
}

# As versions before 0.10 are.
bwrap_without_overlays() {
  program bwrap <<SCRIPT
for arg; do [ "\$arg" != --overlay-src ] || { echo "bwrap: Unknown option --overlay-src" >&2; exit 1; }; done
exec $(command -v bwrap) "\$@"
SCRIPT
}

# serve COMMAND... starts a server that prints "listening <port>", and sets $PORT.
serve() {
  local out
  out=$(mktemp "$BATS_TEST_TMPDIR/server.XXXXXX")
  "$@" >"$out" 2>&1 3>&- &
  SERVERS="${SERVERS-} $!"
  eventually grep '^listening' "$out"
  # shellcheck disable=SC2034 # for the test
  PORT=$(sed -n 's/^listening //p' "$out")
}

# fake_model [FAKE_NAME=VALUE...] starts test/support/fake-model.mjs on $PORT. It logs each request to $MODEL_LOG.
fake_model() {
  MODEL_LOG=$SYNC/model.jsonl
  serve env FAKE_PORT=0 FAKE_LOG="$MODEL_LOG" "$@" node "$KIT/test/support/fake-model.mjs"
}

# The name that the kit gives to this project's containers, images and cache folder.
project_id() {
  (cd "$KIT" && as_user node -r tsx/cjs -p 'require("./lib/sandboxes/engine.ts").engineId(process.argv[1])' "$(cd "$PROJECT/.git" && pwd -P)")
}

# For teardown: ends the test's servers, and removes what the project has in an engine.
leave_backend() {
  local id
  PATH=${FULL_PATH:-$PATH}
  stop_launcher
  for id in ${SERVERS-}; do kill "$id" 2>/dev/null || true; done
  [[ ${BACKEND-} = docker || ${BACKEND-} = podman ]] && [ -z "${BATS_TEST_SKIPPED-}" ] || return 0
  remove_from_engine "$(project_id)"
}

remove_from_engine() {
  local id=$1
  as_user "$BACKEND" ps -aq --filter "label=nightcrew.project=$id" | as_user xargs -r "$BACKEND" rm -f >/dev/null
  as_user "$BACKEND" images --format '{{.Repository}}:{{.Tag}}' | grep -E "^localhost/nightcrew-(layer-)?$id:" |
    as_user xargs -r "$BACKEND" rmi >/dev/null
}

# logs NAME prints the logs whose names end in NAME, such as setup or 1-implement.
logs() { find "$PROJECT/.git/nightcrew/logs" -name "*$1.log" -print0 | sort -zV | xargs -0 cat; }

# Leaves on PATH only what the kit needs, which is Node, git, make and the usual Unix tools, and any that are named.
bare_path() {
  local tool folder=$BATS_TEST_TMPDIR/bare
  mkdir -p "$folder"
  for tool in node git make bash sh env basename cat chmod cmp cp cut dirname echo find grep head ln ls mkdir mktemp mv ps rm sed \
    sleep sort tail touch tr true wc xargs "$@"; do
    ln -sf "$(type -P "$tool")" "$folder/$tool"
  done
  FULL_PATH=$PATH PATH=$folder
}
