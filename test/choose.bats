#!/usr/bin/env bats
# Choosing a sandbox, building its image, and the host's tools in bubblewrap.

load support/project
load support/engines

setup() {
  new_project
  ticket 1
  commit
}
teardown() { leave_backend; }

gate() { echo "GATE_TOOLS=$1" >>agent.config && commit; }
no_docker_daemon() { export DOCKER_HOST=unix://$BATS_TEST_TMPDIR/stopped.sock; }

@test "auto takes Docker, then Podman, then bubblewrap, and says what it passed over" {
  use_backend docker
  export AGENT_SANDBOX=auto
  has "$(mk agent-build)" "docker is ready"
  leave_backend

  no_docker_daemon
  BACKEND=podman
  run -0 mk agent-build
  has "$output" "passed over docker: "
  has "$output" "podman is ready"

  bare_path bwrap
  run -0 mk agent-build
  has "$output" "bwrap is ready"
  lacks "$output" "passed over"
}

@test "promise 2: auto never falls back to no sandbox" {
  bare_path
  run -1 kit_script run.ts AGENT_SANDBOX=auto
  has "${lines[1]}" "nightcrew: no sandbox can start"
  has "${lines[1]}" "start Docker or Podman, or install bubblewrap"

  program bwrap <<<'echo "bwrap: setting up uid map: Permission denied" >&2; exit 1'
  run -1 kit_script run.ts AGENT_SANDBOX=auto
  has "${lines[1]}" "setting up uid map: Permission denied"
  has "${lines[1]}" AppArmor
  same "${#lines[@]}" 2
  [ ! -e "$SYNC/passes" ]
}

@test "an engine that is named and missing gets one line" {
  bare_path
  for name in docker podman bwrap; do
    run -1 kit_script setup/build.ts "AGENT_SANDBOX=$name"
    same "$output" "nightcrew: $name is not installed; install it, or change AGENT_SANDBOX"
  done
}

@test "a daemon that is not running gets one line" {
  use_backend docker
  (
    no_docker_daemon
    run -1 kit_script setup/build.ts
    has "$output" "nightcrew: the docker sandbox cannot start: "
    has "$output" stopped.sock
    same "${#lines[@]}" 1
  )
}

@test "an unknown runtime is not blamed on the sandbox" {
  run -1 kit_script setup/build.ts AGENT_RUNTIME=clod
  has "$output" "nightcrew: there is no runtime clod"
}

@test "an image that lacks Node, git or the agent's CLI is named before any pass" {
  use_backend docker
  ANTHROPIC_API_KEY=made-up-key-1 run -1 kit_script run.ts AGENT_RUNTIME=claude
  has "$output" "the docker sandbox has no claude command; add it to $TEST_IMAGE"
  for tool in git node; do
    AGENT_IMAGE=localhost/nightcrew-$(project_id):no-$tool
    printf 'FROM %s\nRUN rm /usr/bin/%s\n' "$TEST_IMAGE" "$tool" | docker build -q -t "$AGENT_IMAGE" - >/dev/null 2>&1
    run -1 kit_script setup/build.ts
    has "$output" "$tool"
    same "${#lines[@]}" 1
  done
}

builds_when_stale() {
  use_backend "$1"
  unset AGENT_IMAGE
  local id
  id=$(project_id)
  export AGENT_IMAGE_FROM=localhost/nightcrew-layer-$id-from:latest
  base_image() { printf 'FROM %s\nLABEL edition=%s\n' "$TEST_IMAGE" "$id$1" | "$BACKEND" build -q -t "$AGENT_IMAGE_FROM" - >/dev/null 2>&1; }
  base_image 1
  has "$(mk agent-build 2>&1)" "building the sandbox image"
  lacks "$(mk gates 2>&1)" "building"

  base_image 2
  run -0 mk gates
  "$BACKEND" rmi "$AGENT_IMAGE_FROM"
  has "$output" "building the sandbox image"
  has "$output" "gates green"
  same "$("$BACKEND" images --format '{{.Repository}}' | grep -c "/nightcrew-$id$")" 1
}

@test "a run builds the image again when the image that it comes from has changed" { builds_when_stale docker; }

@test "an image that does not build names its log" {
  use_backend docker
  unset AGENT_IMAGE
  echo '# Install: not-in-the-cache@1.0.0' >>"$BATS_TEST_TMPDIR/agent.sh"
  run -1 kit_script setup/build.ts "AGENT_IMAGE_FROM=$TEST_NPM_IMAGE"
  has "$output" "the image did not build"
  has "$(cat "${output##* see }")" not-in-the-cache
}

@test "promise 2: bubblewrap gets Node and a CLI from a version manager, and nothing else of the home folder" {
  use_backend bwrap
  local prefix=$HOME/.nvm/versions/node/v20 node
  node=$(node -p process.execPath)
  mkdir -p "$prefix"/{bin,etc,lib/node_modules/my-cli} "$HOME"/{.local/bin,.local/lib,.asdf/shims}
  ln "$node" "$prefix/bin/node" 2>/dev/null || cp "$node" "$prefix/bin/node"
  printf '#!/usr/bin/env node\nconsole.log(require("./version.json"), process.execPath)\n' >"$prefix/lib/node_modules/my-cli/cli.js"
  echo 7 >"$prefix/lib/node_modules/my-cli/version.json"
  ln -s ../lib/node_modules/my-cli/cli.js "$prefix/bin/my-cli"
  printf '#!/bin/sh\necho my uv\n' >"$HOME/.local/bin/uv"
  printf '#!/bin/sh\nexec asdf exec my-cli\n' >"$HOME/.asdf/shims/my-cli"
  chmod +x "$prefix/bin/my-cli" "$HOME/.local/bin/uv" "$HOME/.asdf/shims/my-cli"
  echo secret | tee "$prefix/etc/npmrc" "$HOME"/{.npmrc,.nvm/notes,.local/lib/notes} >/dev/null
  agent <<<"implement:1) my-cli; uv; echo \"secrets: \$(grep -rlx secret $HOME --exclude=node).\"; touch $prefix/bin/planted ;;"
  echo '# Command: my-cli' >>"$BATS_TEST_TMPDIR/agent.sh"

  PATH=$HOME/.asdf/shims:$prefix/bin:$HOME/.local/bin:$PATH mk agent-run
  has "$(logs 1-implement)" "7 $prefix/bin/node
my uv
secrets: ."
  [ ! -e "$prefix/bin/planted" ]
}

# As pyenv and rustup do: a stand-in on PATH, and the real toolchain in a folder of its own.
@test "bubblewrap gets the toolchains of pyenv and rustup, and not their credentials" {
  use_backend bwrap
  local python=$HOME/.pyenv/versions/3.12 rust=$HOME/.rustup/toolchains/stable
  script() { mkdir -p "${1%/*}" && printf '#!/bin/sh\necho %s\n' "$2" >"$1" && chmod +x "$1"; }
  script "$HOME/.pyenv/shims/python3" "$python"
  script "$python/bin/python3" real-python
  script "$HOME/.cargo/bin/rustc" "$rust"
  script "$HOME/.cargo/bin/cargo" stand-in
  script "$rust/bin/cargo" real-cargo
  touch "$HOME/.cargo/credentials.toml" pyproject.toml
  gate "python3 && cargo && ! ls $HOME/.cargo/credentials.toml"
  # No Cargo.toml is at the root, so the setting asks for Rust.
  PATH=$HOME/.pyenv/shims:$HOME/.cargo/bin:$PATH mk gates AGENT_TOOLS=cargo
  has "$(logs 'gates-*')" $'\nreal-python\nreal-cargo\n'
}

@test "promise 2: a virtual environment in the checkout is neither run on the host nor shown" {
  use_backend bwrap
  mkdir -p .venv/{bin,lib}
  printf '#!/bin/sh\ntouch %s/ran\n' "$SYNC" | tee .venv/bin/uv >.venv/bin/python3
  chmod +x .venv/bin/*
  echo .venv >>.gitignore
  touch pyproject.toml
  gate "! ls $PROJECT"
  PATH=$PROJECT/.venv/bin:$PATH mk gates
  [ ! -e "$SYNC/ran" ]
}

@test "promise 2: AGENT_TOOLS adds programs and folders, but none that holds the user's own files" {
  use_backend bwrap
  mkdir -p "$HOME"/{sdk/bin,.config,.cache}
  ln -s "$HOME" "$BATS_TEST_TMPDIR/link"
  program lone-tool <<<'echo lone'
  cp "$BATS_TEST_TMPDIR/bin/lone-tool" "$HOME/sdk/bin/sdk-tool"
  gate "lone-tool && sdk-tool"
  mk gates AGENT_TOOLS="lone-tool ~/sdk"

  for folder in / "$HOME/" "$HOME/sdk/.." "$BATS_TEST_TMPDIR/link" "$HOME/.config" "$HOME/.cache" "$PROJECT" "$PROJECT/.git"; do
    run -1 kit_script setup/build.ts "AGENT_TOOLS=$folder"
    has "$output" "a sandbox cannot be shown"
  done
  for missing in lone-tol /no/such/folder; do
    run -1 kit_script setup/build.ts "AGENT_TOOLS=$missing"
    has "$output" "AGENT_TOOLS names $missing, which is not on this machine"
  done
}
