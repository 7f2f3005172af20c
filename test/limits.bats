#!/usr/bin/env bats
# Refusals and limits that belong to one ticket or to one credential, and the line that says who pays.
# shellcheck disable=SC2016 # the scripted agent expands these

load support/project
load support/engines
load support/spend

setup() { metered_project; }

teardown() { leave_backend; }

@test "a model that the provider lacks holds the ticket that names it, and stops the run if the settings do" {
  model FAKE_FAIL='{"status": 404, "times": 2}'
  ticket 1 "model: typo" && ticket 2
  run -1 kit_script run.ts
  has "$(queue_field 1 reason)" "check the model's name (typo)"
  has "${lines[${#lines[@]} - 1]}" "check the model's name (the default)"
  mk agent-run
  same "$(landed) $(queue_field 1 state)" "2 held"
}

@test "a run names who pays for a ticket's own runtime, an endpoint with no key, and no model at all" {
  model && ticket 1 "runtime: custom"
  echo "# Provider: none" >>"$BATS_TEST_TMPDIR/agent.sh"
  ANTHROPIC_API_KEY='' run -0 mk agent-run
  has "${lines[0]}" "agent.sh gets no model key"
  lacks "${lines[0]}" "metered"
  has "$output" "custom calls 127.0.0.1:$PORT with no key; metered spend stops"
}

@test "a limit holds back only the tickets whose next agent it covers, and a new key does not wait for it" {
  model FAKE_FAIL='{"status": 429, "headers": {"retry-after": "86400"}, "times": 1}'
  ticket 2
  { cat "$BATS_TEST_TMPDIR/agent.sh" && echo "# Provider: none"; } >"$SYNC/reviewer.sh"
  setting "AGENT_RUNTIME_REVIEW=$SYNC/reviewer.sh"
  mk agent-run
  sed 's/call-model &&//' "$SYNC/reviewer.sh" >"$SYNC/writer.sh"
  mk agent-implement N=2 AGENT_RUNTIME="$SYNC/writer.sh"

  run -0 mk agent-run
  has "$output" "has reached a usage limit"
  same "$(landed) $(passes)" "2 implement:1 implement:2 review:2"

  has "$(ANTHROPIC_API_KEY='' mk agent-status)" "has reached a usage limit"
  ANTHROPIC_API_KEY=another-key-4567 mk agent-run
  same "$(landed)" "2 1"
}

@test "promise 7: a ticket that has drawn a 5xx for a whole day is held, and the next one lands" {
  model FAKE_FAIL='{"status": 500, "times": 1}'
  ticket 2
  mkdir -p .git/nightcrew
  for _ in $(seq 149); do
    echo '{"v": 1, "at": "2020-01-01T00:00:00Z", "type": "pass", "ticket": "1", "step": "implement", "outcome": "interrupted", "outage": "status 500"}'
  done >.git/nightcrew/journal.jsonl
  run -0 mk agent-run
  has "$output" "[1] held: its provider has failed 150 of its passes in a row"
  same "$(landed)" 2
}
