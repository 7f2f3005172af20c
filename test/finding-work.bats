#!/usr/bin/env bats
# The audit and the triage as commands: a real CLI, spend, limits, a stop and a crash.
# shellcheck disable=SC2016 # the scripted agent expands these

load support/project
load support/engines
load support/spend

teardown() { stop_launcher && leave_backend; }

@test "Claude Code audits in bubblewrap, and its proposal waits in the report" {
  new_project
  use_backend bwrap
  use_clis
  cat >work.sh <<'SCRIPT'
echo changed >hello.txt && git commit -qam Change
echo '{"status": "done", "output": [{"title": "Greet", "problem": "Curt", "evidence": "hello.txt:1", "criteria": ["Kind"]}]}' >"$AGENT_REPORT"
SCRIPT
  commit
  setting AGENT_RUNTIME=claude
  model FAKE_CMD="bash work.sh"
  export ANTHROPIC_API_KEY=sk-ant-made-up-0123456789
  run -0 mk agent-audit FOCUS=docs
  has "$output" "Filed 1 proposal"
  same "$(git status --short; git branch; git show main:hello.txt)" $'?? tickets/\n* main\nhello'
  has "$(mk agent-report)" $'Proposed by agents\n  1  Greet'
}

@test "promise 7: an errand stops at a ticket's cap, shows in the cost, and falls back at a usage limit" {
  metered_project
  model
  setting "AGENT_PRICES=test-*=5000/25000/0" AGENT_MAX_TICKET_USD=2
  agent <<<'triage:*) while call-model; do :; done ;;'
  run -1 kit_script triage.ts
  has "$output" $'Not judged\n  1  Ticket 1  (queued)\n      its spend of $2.00 has reached AGENT_MAX_TICKET_USD'
  has "$(mk agent-cost)" "(triage_1)"

  model 'FAKE_FAIL={"status": 429, "headers": {"retry-after": "7200"}}'
  cat >"$SYNC/other.sh" <<'SCRIPT'
#!/bin/sh
# Provider: none
echo '{"status": "done", "output": [{"id": 1, "verdict": "lacking", "lacks": ["What work?"]}]}' >"$AGENT_REPORT"
SCRIPT
  run -0 mk agent-triage JSON=1 "AGENT_RUNTIME_FALLBACK=$SYNC/other.sh"
  has "$output" "has reached a usage limit"
  has "$output" '"What work?"'
}

@test "promise 6: a stopped or killed errand leaves nothing behind once the next has run" {
  new_project
  ticket 1
  agent <<'ARMS'
  audit:*) reached "$AGENT_TICKET" && wait_for go ;;
  triage:*) report '{"status": "done", "output": [{"id": "1", "verdict": "ready"}]}' ;;
ARMS
  FOCUS=bugs in_background audit.ts
  eventually test -e "$SYNC/(audit_bugs)"
  kill "$PID"
  wait "$PID" || has "$(cat "$SYNC/out")" "nightcrew: stopped by SIGTERM"

  FOCUS=docs in_background audit.ts
  eventually test -e "$SYNC/(audit_docs)"
  kill -9 "$PID"
  wait "$PID" || touch "$SYNC/go"
  run -0 mk agent-triage
  has "$output" "[(audit_docs)] collecting the audit that was cut short"
  has "$output" $'An agent could finish\n  1  Ticket 1'
  same "$(find "$HOME/.cache" -name prompt.md)" ""
}
