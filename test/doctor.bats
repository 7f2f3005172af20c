#!/usr/bin/env bats

load support/project
load support/engines
load support/runtimes

setup() { new_project "$BATS_TEST_TMPDIR/my project"; }
teardown() { leave_backend; }

doctor() { kit_script setup/doctor.ts "$@"; }
# The verdict and text of a check's lines in $output.
line() { grep -E "^.{4}  $1  " <<<"$output" | tr -s ' '; }

@test "a sound project is ready, and no agent or setup has run" {
  ticket 1
  setting "AGENT_SETUP=touch $SYNC/setup"
  run -0 mk agent-doctor
  same "$(line commits)" "ok commits made as Test User <user@example.com>"
  same "$(line tracker)" "ok tracker files, with 1 ticket queued"
  same "$(line programs)" "ok programs the sandbox has touch, git"
  has "$(line sandbox)" "warn sandbox none, so agents can read"
  has "$(line disk)" "GB free in a sandbox"
  has "$output" "Ready."
  same "$(ls "$SYNC")" ""
}

@test "every fault is named in one go, each with its fix" {
  mkdir -p "$HOME/.config/nightcrew"
  echo "LINEAR_API_KEY=made-up-0123456789" >"$HOME/.config/nightcrew/.env"
  chmod 644 "$HOME/.config/nightcrew/.env"
  git branch agent
  git config commit.gpgSign true
  git config gpg.program false
  printf '%s\n' "# Command: no-such-cli" "# Install: made-up-cli" "# Provider: anthropic" >cli.sh
  setting AGENT_RUNTIME=./cli.sh AGENT_TICKETS=nowhere AGENT_RULES=gone.md "GATE_LINT=CI=1 no-such-linter ."
  run -1 doctor
  has "$(line base)" "FAIL base a branch named agent"
  has "$(line commits)" "FAIL commits git cannot sign"
  has "$(line 'agent files')" "FAIL agent files AGENT_RULES names gone.md"
  has "$(line tracker)" "FAIL tracker AGENT_TICKETS names"
  has "$(line secrets)" "chmod 600"
  has "$(line credentials)" "FAIL credentials ./cli.sh needs ANTHROPIC_API_KEY"
  has "$(line runtimes)" "npm install -g made-up-cli"
  has "$(line programs)" "GATE_LINT calls no-such-linter"
  has "$output" "8 problems to fix"
}

@test "it goes on past broken settings, and past a folder that is no repository" {
  setting AGENT_CONCURENCY=2
  run -1 doctor PREFLIGHT=1
  has "$(line settings)" "did you mean AGENT_CONCURRENCY"
  has "$(line models)" "skip models needs a sandbox"
  has "$(line concurrency)" "AGENT_CONCURRENCY="

  run -1 doctor "REPO=$SYNC"
  has "$(line git)" "ok git 2."
  has "$(line repository)" "is not a git working folder"
  has "$(line gates)" "there are no gates"
  has "$(line credentials)" "claude needs"
}

@test "a program that setup installs is not called missing" {
  mkdir "$SYNC/bin"
  setting "AGENT_SETUP=cp /bin/sh $SYNC/bin/installed-later" "GATE_LINT=installed-later -c true"
  PATH=$PATH:$SYNC/bin run -0 doctor
  has "$(line programs)" "installed-later"
}

@test "Docker is really started and asked its size, and a stopped daemon gets its fix" {
  use_backend docker
  setting "GATE_LINT=no-such-linter"
  run -1 doctor
  has "$(line sandbox)" "ok sandbox docker started one"
  has "$(line programs)" "add it to $TEST_IMAGE"
  has "$(line concurrency)" "docker has $(docker info --format '{{.NCPU}}') core"
  same "$(docker ps -aq --filter "label=nightcrew.project=$(project_id)")" ""

  DOCKER_HOST=unix://$SYNC/stopped.sock run -1 doctor
  has "$(line sandbox)" "sudo systemctl start docker"
}

@test "PREFLIGHT=1 hears from both of Claude Code's default models, with no setup, and leaves no ticket behind" {
  use_backend bwrap
  use_clis
  # shellcheck disable=SC2016 # for the model's shell
  model FAKE_CMD='echo "{\"status\": \"done\"}" >"$AGENT_REPORT"'
  use_runtime claude
  setting "AGENT_SETUP=exit 1"
  run -0 doctor PREFLIGHT=1
  has "$(line models | head -n 1)" "ok models claude (implement, repair, resolve) replied as claude-sonnet"
  has "$(line models | tail -n 1)" "ok models claude (review) replied as claude-opus"
  same "$(git for-each-ref refs/nightcrew)" ""
  recorded_what_was_served
  lacks "$(mk agent-report)" preflight
}

@test "PREFLIGHT=1 fails on a refused key, and no fallback answers for a model that is limited" {
  use_backend bwrap
  use_clis
  model FAKE_FAIL='{"status": 401}'
  use_runtime codex
  export AGENT_MODEL=gpt-5.5
  run -1 doctor PREFLIGHT=1
  has "$(line models)" "FAIL models codex with gpt-5.5 (implement, review, repair, resolve): the provider refused codex with status 401"
  lacks "$output" "$KEY"

  model FAKE_FAIL='{"status": 429, "headers": {"retry-after": "3600"}}'
  use_runtime codex
  agent <<<'*) approve ;;'
  printf '# Provider: none\n' >>"$BATS_TEST_TMPDIR/agent.sh"
  run -1 doctor PREFLIGHT=1 AGENT_MODEL_REVIEW=other "AGENT_RUNTIME_FALLBACK=$BATS_TEST_TMPDIR/agent.sh"
  same "$(line models | grep -c '^FAIL models codex.*usage limit')" 2
  has "$(line models | tail -n 1)" "agent.sh (fallback) replied"
}
