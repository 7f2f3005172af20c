#!/usr/bin/env bats
# The warm layer: when it is used again, when setup runs, and what is cleared away.

load support/project
load support/engines

# As with pip, setup installs what requirements.txt lists and never uninstalls. The gate needs what uses.md lists.
setup() {
  new_project
  echo left >requirements.txt
  echo left >uses.md
  echo installed/ >>.gitignore
  cat >setup.sh <<'SCRIPT'
echo "setup found:" $(ls installed 2>/dev/null) $(cat ~/.cache/pip/download ~/.local/tool 2>/dev/null)
mkdir -p installed ~/.cache/pip ~/.local
for name in $(cat requirements.txt); do touch "installed/$name"; done
echo download >~/.cache/pip/download
echo tool >~/.local/tool
SCRIPT
  # shellcheck disable=SC2016 # for the sandbox
  printf '%s\n' 'AGENT_SETUP=bash setup.sh' 'GATE_USES=cd installed && ls $(cat ../uses.md)' >>agent.config
  ticket 1
  commit
}
teardown() { leave_backend; }

setups() { logs setup | sed -n 's/^setup found: *\(.*\)/[\1]/p' | xargs; }
pins() { git for-each-ref --format='%(objectname)' refs/nightcrew/layers; }
change() { echo "$2" >"$1" && commit; }
stored() {
  case $BACKEND in
    docker | podman) as_user "$BACKEND" images --format '{{.Repository}}' | grep -c "nightcrew-layer-$(project_id)" ;;
    *) find "$HOME"/.cache/nightcrew/*/*/layers -mindepth 1 -maxdepth 1 | grep -c . ;;
  esac
}

is_reused_then_replaced() {
  use_backend "$1"
  has "$(mk agent-build)" "$BACKEND is ready, with a warm layer of main at $(git rev-parse --short=8 main)"
  # Nothing is newer than the layer.
  lacks "$(mk gates 2>&1)" "preparing"
  same "$(setups)" "[]"

  change hello.txt again
  lacks "$(mk gates 2>&1)" "preparing"
  same "$(setups)" "[] [left download tool]"

  change requirements.txt "left right"
  has "$(mk gates 2>&1)" "preparing a warm layer"
  same "$(setups)" "[] [left download tool] []"
  same "$(stored) $(pins)" "1 $(git rev-parse main)"
}

@test "a rootless Podman layer is used again, and replaced when a manifest changes" { is_reused_then_replaced rootless-podman; }

@test "a bubblewrap layer is used again, and replaced when a manifest changes" { is_reused_then_replaced user-bwrap; }

@test "with AGENT_SETUP_INPUTS, setup runs again only for an input, variable or command, and what it writes is not the agent's work" {
  export FLAVOUR=one
  setting 'AGENT_SETUP_INPUTS=schema/**' AGENT_ENV=FLAVOUR
  leaves_out_setups_output bwrap
  same "$(landed) $(setups)" "1 []"
  mkdir schema && change schema/a.sql table
  mk gates
  same "$(setups)" "[] []"

  FLAVOUR=two
  has "$(mk gates 2>&1)" preparing
  has "$(mk gates AGENT_SETUP='bash ./setup.sh' 2>&1)" preparing
}

install_read_only_folder() { echo 'mkdir -p installed/.locked/in && chmod a-w installed/.locked' >>setup.sh && commit; }

dropping_a_dependency_is_red() {
  git switch -qc agent/1 && change requirements.txt right && git switch -q main
  run -1 kit_script steps/gates.ts N=1
  has "$output" "left"
  has "$output" "uses failed"
}

gives_no_stale_green() {
  use_backend "$1"
  install_read_only_folder
  mk gates
  dropping_a_dependency_is_red
  same "$(setups)" "$2"
}

@test "promise 1: a Docker layer is used again, replaced when a manifest changes, and red for a branch that drops a dependency" {
  install_read_only_folder
  is_reused_then_replaced docker
  dropping_a_dependency_is_red
  same "$(setups)" "[] [left download tool] [] [download]"
}

@test "promise 1: a branch that drops a dependency is red in bubblewrap" { gives_no_stale_green bwrap "[] [download]"; }

@test "promise 1: a branch that drops a dependency is red with no sandbox" { gives_no_stale_green none "[] []"; }

@test "a layer is built again when its commit is dropped, which no sandbox then sees, or pruned, or its files are deleted" {
  use_backend bwrap
  change dropped.md private
  local dropped
  dropped=$(git rev-parse main)
  mk agent-build
  git reset -q --hard HEAD~
  echo "GATE_DROPPED=! git cat-file -e $dropped" >>agent.config && commit
  mk gates

  dropped=$(git rev-parse main)
  git commit -q --amend -m Reworded
  git for-each-ref --format='delete %(refname)' refs/nightcrew | git update-ref --stdin
  git reflog expire --expire=now --all && git gc -q --prune=now
  run ! git cat-file -e "$dropped"
  in_background start.ts FOREGROUND=1
  eventually grep -q 'landed on main' "$SYNC/out"
  same "$(landed) $(stored)" "1 1"

  rm -rf "$HOME"/.cache/nightcrew/*/*/layers/*
  ticket 2
  eventually grep -q '\[2\] landed on main' "$SYNC/out"
}

@test "a failing setup names the hosts that it was refused, and is not remembered" {
  use_backend bwrap
  serve node "$KIT/test/support/listener.mjs" "$SYNC/requests"
  cp "$KIT/test/support/client.cjs" .
  echo "node client.cjs http $PORT" >>setup.sh && commit
  for target in agent-build gates; do
    run ! mk "$target"
    has "$output" "it was refused 127.0.0.1:$PORT, which AGENT_ALLOW_HOSTS would allow"
  done
  setting "AGENT_ALLOW_HOSTS=127.0.0.1:$PORT"
  has "$(mk gates)" green
  same "$(stored)" 1
}

leaves_out_setups_output() {
  use_backend "$1"
  cat >>setup.sh <<'SCRIPT'
echo setup >>hello.txt
rm uses.md
mkdir -p 'made by/setup' && touch 'made by/setup/file' 'odd [name]*' '#hash' $'two\nlines'
SCRIPT
  commit
  agent <<<'implement:1) echo mine >two ;;'
  mk agent-run
  same "$(git diff --name-only main~ main | xargs)" "tickets/1-work.md two"
}

@test "what setup writes with no sandbox is not taken for the agent's work" { leaves_out_setups_output none; }

sweeps_dead_sandboxes() {
  use_backend "$1"
  left() {
    if [ "$BACKEND" = docker ]; then docker ps -aq --filter "label=nightcrew.project=$(project_id)"; else
      find "$HOME"/.cache/nightcrew/*/*/sandboxes -mindepth 1 -maxdepth 1
    fi
  }
  AGENT_SETUP='echo waiting; sleep 300' in_background steps/gates.ts
  eventually grep -rx waiting .git/nightcrew/logs
  kill -KILL "$PID"
  wait "$PID" || true
  [ -n "$(left)" ]
  rm tickets/1-work.md
  mk agent-run
  same "$(left)" ""
}

@test "the next run removes the container of a killed process" { sweeps_dead_sandboxes docker; }

@test "the next run removes the sandbox folder of a killed process" { sweeps_dead_sandboxes none; }
