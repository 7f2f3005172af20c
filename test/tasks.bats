#!/usr/bin/env bats

load support/project

setup() { new_project; }
teardown() {
  touch "$SYNC/go"
  stop_launcher
  eventually has_no_worker
}

has_no_worker() { ! compgen -G "$PROJECT/.git/nightcrew/locks/task-worker-*"; }

@test "tasks run in the background, start nothing else, hear a follow-up during a pass, and wait for make land" {
  agent <<'ARMS'
  implement:task-one) reached one; wait_for go; save one.txt "$(grep -c implement:task-one "$SYNC/passes")"; report '{"status": "done", "summary": "Wrote one"}' ;;
ARMS
  ticket 1
  has "$(mk agent-task TEXT=One)" "task-one has started"
  eventually test -e "$SYNC/one"
  # shellcheck disable=SC2016 # it must stay text
  has "$(mk agent-task WAIT=1 TEXT='Two. It costs $5 $(shell x)')" "task-two: it is ready"
  # shellcheck disable=SC2016
  has "$(cat "$SYNC/prompt-implement-task-two")" '$5 $(shell x)'
  same "$(passes)" "implement:task-one implement:task-two review:task-two"

  mk agent-start
  mk agent-task N=task-one TEXT="Make it blue"
  touch "$SYNC/go"
  eventually has_no_worker
  has "$(cat "$SYNC/prompt-implement-task-one")" "Make it blue"
  has "$(cat "$SYNC/prompt-implement-task-one")" "Wrote one"
  eventually git cat-file -e main:1.txt
  same "$(landed)" 1
  mk -s agent-diff N=task-one | git apply --check
  mk land N=task-one
  same "$(cat one.txt)" 2
}

@test "the chat opens the user's CLI in a terminal, with the skill, in the mode in which it asks" {
  command -v tmux >/dev/null || skip "needs tmux"
  mkdir "$SYNC/bin"
  # shellcheck disable=SC2016 # for the script to expand
  printf '#!/bin/sh\n{ pwd -P; echo "[$REPO$AGENT_RUNTIME] $*"; } >%s/said; mv %s/said %s/chat\n' "$SYNC" "$SYNC" "$SYNC" >"$SYNC/bin/claude"
  chmod +x "$SYNC/bin/claude"
  tmux -L "nightcrew-chat-$$" -f /dev/null new -d env "PATH=$SYNC/bin:$PATH" make -C "$KIT" agent-chat "REPO=$PROJECT" AGENT_RUNTIME=claude 3>&-
  eventually test -e "$SYNC/chat"
  same "$(head -n 1 "$SYNC/chat")" "$(pwd -P)"
  has "$(cat "$SYNC/chat")" "[] --permission-mode default"
  has "$(cat "$SYNC/chat")" "make agent-task"
  same "$(git status --porcelain)" ""
}
