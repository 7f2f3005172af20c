#!/usr/bin/env bats
# What people and GitHub do between the kit's look at a pull request and its next move.

load support/project
load support/engines
load support/github/fake
load support/pulls

teardown() { leave_backend; }

# Starts a run, and returns while it gates the first tree that has that file.
while_gating() {
  setting "GATE_TEST=test ! -f $1 || { touch $SYNC/gating; until test -f $SYNC/go; do sleep 0.05; done; }"
  in_background run.ts "${@:2}"
  eventually test -f "$SYNC/gating"
}

carry_on() { touch "$SYNC/go" && wait "$PID"; }

@test "promise 6: make land on a pull request that a person has merged opens no other" {
  published_project
  api PUT pulls/1/merge '{"merge_method": "squash"}'
  api DELETE git/refs/heads/agent/1
  mk land N=1
  same "$(api GET 'pulls?state=all' '' it.length) $(remote rev-list --count main)" "1 2"
  has "$(cat tickets/1-work.md)" "status: done"
}

@test "promise 1: make land merges into no other base, and replaces a pull request that was closed" {
  published_project
  remote branch release main
  api PATCH pulls/1 '{"base": "release"}'
  run ! mk land N=1
  same "$(remote rev-parse release)" "$(remote rev-parse main)"
  has "$output" "turned towards release"

  api PATCH pulls/1 '{"state": "closed"}'
  mk land N=1
  same "$(merged)" 1
}

@test "promise 8: held work that is taken off the queue during its gates is not pushed" {
  pull_project
  agent <<<'implement:1) save Makefile all: ;;'
  while_gating Makefile
  rm tickets/1-work.md
  carry_on
  same "$(remote branch --list 'agent/*')" ""
}

@test "an @agent comment made during the last gates is served before the merge" {
  published_project
  green
  while_gating 1.txt
  api POST issues/1/comments '{"body": "@agent wait, rename it"}'
  carry_on
  same "$(merged) $(remote show main:1.txt)" "1 repair"
}

@test "a branch that has to be up to date is brought up to date" {
  published_project
  api PUT branches/main/protection '{"required_status_checks": {"strict": true}}'
  colleague main other.txt theirs
  green && mk agent-run
  same "$(merged) $(passes)" "1 implement:1 review:1"
}

@test "a rate limit is not taken for a token that may not read checks" {
  published_project
  api POST /_/faults '{"match": "check-runs", "status": 403, "headers": {"retry-after": "600"}}'
  run mk agent-run
  has "$output" "rate limit"
  lacks "$output" "may not read"
}
