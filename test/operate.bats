#!/usr/bin/env bats
# Operating a live launcher. test/operate.test.ts has the details.

load support/project

setup() { new_project; }
teardown() { stop_launcher; }

@test "a pause lets passes finish and reviewed work land, starts no pass, and ends with resume" {
  ticket 1 && ticket 2 && ticket 3
  agent <<'SH'
  review:1) reached 1; wait_for go; approve ;;
  implement:2) reached 2; wait_for go; save 2.txt ok ;;
  implement:3) grep -q 'Use $5' "$SYNC/prompt-implement-3" && save 3.txt ok || report '{"status": "blocked", "summary": "Which?"}' ;;
SH
  in_background start.ts FOREGROUND=1 AGENT_CONCURRENCY=1
  eventually test -f "$SYNC/1"
  has "$(mk agent-concurrency TO=2)" "up to 2 agents"
  eventually test -f "$SYNC/2"
  has "$(mk agent-pause)" "review of 1, implement of 2"
  touch "$SYNC/go"
  run -0 mk agent-wait TIMEOUT=60
  has "$output" "the queue is paused"
  same "$(landed) / $(passes)" "1 / implement:1 review:1 implement:2"

  mk agent-resume
  run -2 kit_script operate/wait.ts N=3 TIMEOUT=60
  has "$output" "ticket 3 needs you: the agent asks: Which?"
  # shellcheck disable=SC2016 # the note must arrive as typed
  mk agent-requeue N=3 NOTE='Use $5'
  mk agent-wait TIMEOUT=60
  same "$(landed | tr ' ' '\n' | sort | xargs)" "1 2 3"
  has "$(tail -n 1 .git/nightcrew/journal.jsonl)" '"type":"ended","isIdle":true'
}

@test "wait notices a launcher that is killed, and a pause outlasts it" {
  ticket 1
  agent <<<'implement:1) reached working; wait_for go ;;'
  in_background start.ts FOREGROUND=1
  eventually test -f "$SYNC/working"
  kit_script operate/wait.ts TIMEOUT=60 >"$SYNC/waited" 2>&1 3>&- &
  waiter=$!
  eventually compgen -G '.git/nightcrew/locks/when-idle-*'
  kill -9 "$PID"
  wait "$waiter" || echo "exit $?" >>"$SYNC/waited"
  has "$(cat "$SYNC/waited")" $'no launcher is running, with 1 ticket still to do; make agent-start starts one\nexit 1'

  run ! mk agent-concurrency TO=2
  has "$output" "no launcher is running"
  mk agent-pause
  run -0 mk agent-run
  has "$output" "the queue is paused"
  same "$(passes)" "implement:1"
  has "$(tail -n 1 .git/nightcrew/journal.jsonl)" '"type":"ended"}'
}
