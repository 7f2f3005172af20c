# shellcheck shell=bash
# A scratch home and a real git repository for each test, worked by a scripted agent.
# Tests of behaviour use the `none` sandbox, so that the agent and the gates can wait on files in $SYNC.

bats_require_minimum_version 1.5.0
KIT=$(cd "$BATS_TEST_DIRNAME/.." && pwd -P)

# Nothing of the developer's own keys or settings reaches a test.
scratch_home() {
  local name
  for name in $(compgen -e); do
    case $name in
      AGENT_* | ANTHROPIC_* | CLAUDE* | OPENAI_* | AZURE_* | GEMINI_* | GOOGLE_* | COPILOT_* | GH_* | GITHUB_* | LINEAR_* | GIT_* | XDG_C* | XDG_DATA_HOME) unset "$name" ;;
      PIP_* | UV_* | GOPROXY | GOPRIVATE | GONO* | GOSUMDB | SSL_CERT_FILE | NODE_EXTRA_CA_CERTS | REQUESTS_CA_BUNDLE) unset "$name" ;;
      MAKEFLAGS | MAKELEVEL | NIGHTCREW_* | *_PROXY | *_proxy | npm_config_* | NPM_CONFIG_* | N | REPO | JSON | DRY_RUN | NOTE | TITLE | TEXT) unset "$name" ;;
    esac
  done
  export DOCKER_CONFIG=${DOCKER_CONFIG:-$HOME/.docker}
  export HOME=$BATS_TEST_TMPDIR/home GIT_CONFIG_NOSYSTEM=1 DBUS_SYSTEM_BUS_ADDRESS=unix:path=$BATS_TEST_TMPDIR/no-bus
  SYNC=$BATS_TEST_TMPDIR/sync
  mkdir -p "$HOME" "$SYNC"
  git config --global user.name "Test User"
  git config --global user.email user@example.com
}

# A repository on main, and the current folder. Its gate is red while a tracked .txt file says BAD.
# Each run of that gate adds a line to $SYNC/gates.
new_project() {
  scratch_home
  PROJECT=${1:-$BATS_TEST_TMPDIR/project}
  mkdir -p "$PROJECT/tickets"
  cd "$PROJECT" || return
  git init -q -b main
  echo hello >hello.txt
  echo agent.config.local >.gitignore
  cat >agent.config <<CONFIG
AGENT_SANDBOX=none
AGENT_RUNTIME=$BATS_TEST_TMPDIR/agent.sh
GATE_TEST=git rev-parse HEAD 2>/dev/null >>$SYNC/gates; ! git grep BAD -- '*.txt'
CONFIG
  agent </dev/null
  commit "Start"
}

# The agent's script, on stdin, as the arms of a `case` on "<step>:<ticket>". It can call:
#   save FILE TEXT, report JSON, approve, wait_for NAME (a file in $SYNC), reached NAME (makes one)
# Unless an arm says otherwise, a writer commits <ticket>.txt and a reviewer approves.
# With no sandbox, each pass is added to $SYNC/passes, and its prompt is kept as $SYNC/prompt-<step>-<ticket>.
agent() {
  cat >"$BATS_TEST_TMPDIR/agent.sh" <<SCRIPT
#!/usr/bin/env bash
SYNC=$SYNC
if [ -d "\$SYNC" ]; then
  echo "\$AGENT_STEP:\$AGENT_TICKET" >>"\$SYNC/passes"
  cat >"\$SYNC/prompt-\$AGENT_STEP-\$AGENT_TICKET"
fi
save() { mkdir -p "\$(dirname -- "\$1")" && echo "\$2" >"\$1" && git add -Af && git commit -qm "Write a file"; }
report() { printf '%s\n' "\$1" >"\$AGENT_REPORT"; }
approve() { report '{"status": "done"}'; }
reached() { touch "\$SYNC/\$1"; }
wait_for() { for _ in \$(seq 1200); do [ -e "\$SYNC/\$1" ] && return; sleep 0.05; done; exit 9; }
case \$AGENT_STEP:\$AGENT_TICKET in
$(cat)
  review:*) approve ;;
  *) save "\$AGENT_TICKET.txt" "\$AGENT_STEP" ;;
esac
SCRIPT
}

# ticket ID [FRONT MATTER LINE...] writes tickets/ID-work.md, queued and not committed.
ticket() {
  local id=$1
  shift
  printf '%s\n' --- "title: Ticket $id" "status: ready-for-agent" "$@" --- "Do the work of ticket $id." >"tickets/$id-work.md"
}

# setting KEY=VALUE... overrides agent.config.
setting() { printf '%s\n' "$@" >>"$PROJECT/agent.config.local"; }

commit() { git add -A && git commit -qm "${1:-Change}"; }

# A Make target, as a user runs it.
mk() { make -s --no-print-directory -C "$KIT" REPO="$PROJECT" "$@"; }

# A script under scripts/, for its own exit code: make shows only zero or not.
kit_script() { REPO=$PROJECT bash "$KIT/scripts/exec.sh" "$@"; }

# Starts a script in the background. $PID is the kit's own process, and $SYNC/out has its output.
in_background() {
  REPO=$PROJECT bash "$KIT/scripts/exec.sh" "$@" >"$SYNC/out" 2>&1 3>&- &
  PID=$!
}

# The tickets that have landed on main, oldest first, on one line.
landed() { git -C "$PROJECT" log --reverse --first-parent --format='%(trailers:key=Agent-Ticket,valueonly)' main | xargs; }

# queue_field ID FIELD, from `make agent-queue JSON=1`.
queue_field() {
  mk agent-queue JSON=1 | node -p 'String(JSON.parse(fs.readFileSync(0)).tickets.find(({ id }) => id === process.argv[1])?.[process.argv[2]])' "$1" "$2"
}

passes() { xargs <"$SYNC/passes"; }

# Retries a command for up to 60 seconds.
eventually() {
  local deadline=$((SECONDS + 60))
  until "$@" >/dev/null 2>&1; do
    ((SECONDS < deadline)) || { echo "never came true: $*"; cat "$SYNC/out" 2>/dev/null || true; return 1; }
    sleep 0.05
  done
}

# bash 3.2 does not fail a test on a false [[ ]], and no bash does on `! command`. These do, and show the values.
same() { [ "$1" = "$2" ] || { printf 'expected: %s\n  actual: %s\n' "$2" "$1" && return 1; }; }
has() { [[ $1 == *"$2"* ]] || { printf 'expected to find: %s\nin: %s\n' "$2" "$1" && return 1; }; }
lacks() { [[ $1 != *"$2"* ]] || { printf 'did not expect: %s\nin: %s\n' "$2" "$1" && return 1; }; }

# For teardown: ends a launcher that the test left running.
stop_launcher() {
  if [ -n "${PID-}" ] && jobs -p | grep -qx "$PID"; then kill "$PID" 2>/dev/null || true; fi
  if compgen -G "${PROJECT-}/.git/nightcrew/locks/launcher@*" >/dev/null; then mk agent-stop >/dev/null; fi
}

# A process that has ended, whether or not it has been reaped yet.
is_gone() { ! ps -o stat= -p "$1" | grep -qv Z; }
