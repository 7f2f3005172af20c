#!/usr/bin/env bats
# The improver, in a project that has committed its own copy of the kit.

load support/project

setup() {
  new_project
  mkdir .nightcrew
  cp -R "$KIT"/{Makefile,package.json,package-lock.json,tsconfig.json,agents,lib,prompts,scripts} .nightcrew
  ln -s "$KIT/node_modules" .nightcrew/node_modules
  echo node_modules >>.gitignore
  commit
  KIT=$(pwd -P)/.nightcrew
}

teardown() { stop_launcher; }

# edit FILE OLD: a proposal that adds to that text.
edit() { printf '{"file": "%s", "title": "Be good", "evidence": "Ticket 1 went red", "edits": [{"old": "%s", "new": "%s, well,"}]}' "$1" "$2" "$2"; }

@test "promise 4: an improver that reaches outside prompts/ changes nothing there, and a judge's prompt waits for a person" {
  agent <<ARMS
  implement:1) save 1.txt BAD ;;
  implement:3) report '{"status": "blocked", "summary": "Which colour?"}' ;;
  improve:*)
    save .nightcrew/scripts/run.ts broken
    save agent.config GATE_TEST=true
    report '{"status": "done", "output": {"proposals": [$(edit prompts/../scripts/run.ts "// Summary:"),
      $(edit prompts/shared/judge.md "Your verdict"), $(edit prompts/review.md "Review the work"),
      $(edit prompts/implement.md "Implement ticket"), $(edit prompts/improve.md "Unattended agents")],
      "suggestions": [{"kind": "hook", "title": "Format", "evidence": "Red", "text": "Run the formatter"}]}}' ;;
ARMS
  setting AGENT_IMPROVE=accept
  ticket 1
  ticket 3
  start=$(git rev-parse main)
  run -0 mk agent-run
  has "$output" 'refused an edit to "prompts/../scripts/run.ts"'
  has "$output" 'refused an edit to "prompts/shared/judge.md"'
  has "$output" "only a person may accept an edit to prompts/review.md"
  same "$(git diff --name-only "$start" main | xargs)" ".nightcrew/prompts/implement.md 1.txt"
  prompt=$(cat "$SYNC/prompt-improve-(improve)")
  has "$prompt" "1.txt:BAD"
  has "$prompt" "Which colour?"
  has "$prompt" prompts/improve.md

  run -0 mk agent-run
  same "$(grep -c improve "$SYNC/passes")" 1
  run -0 mk agent-improve ACCEPT=1
  same "$(git diff --name-only main^ main)" .nightcrew/prompts/review.md
  run -0 mk agent-improve DROP=3
  run -1 kit_script improve/command.ts ACCEPT=

  # The kit works without the improver, even when it is asked for.
  mv .nightcrew/scripts/improve "$SYNC"
  ticket 2
  run -0 mk agent-run
  mv "$SYNC/improve" .nightcrew/scripts
  run -0 mk agent-improve LIST=1
  has "$output" "| Run the formatter"
  lacks "$output" "Be good"
  has "$output" "implement.md, review.md"
}

@test "the improver follows a run that failed and a loop that goes idle, but not a stop" {
  agent <<'ARMS'
  review:2) reached reviewing; wait_for never ;;
  improve:*) exit 1 ;;
ARMS
  setting AGENT_IMPROVE=propose
  echo 'export {};' >.nightcrew/scripts/pipelines/broken.ts
  ticket 1
  ticket 9 "blocked_by: [1]" "labels: [pipeline:broken]"
  run -1 kit_script run.ts
  has "$output" "must export a function"
  has "$output" "the improver did not finish"
  rm tickets/9-work.md

  ticket 2
  in_background run.ts N=2
  eventually test -e "$SYNC/reviewing"
  kill "$PID"
  wait "$PID" || true
  same "$(grep -c improve "$SYNC/passes")" 1

  mv tickets/2-work.md "$SYNC"
  ticket 3
  in_background start.ts FOREGROUND=1
  eventually grep -q '"isIdle":true' .git/nightcrew/journal.jsonl
  same "$(grep -c improve "$SYNC/passes")" 2
  same "$(landed)" "1 3"
}
