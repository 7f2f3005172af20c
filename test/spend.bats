#!/usr/bin/env bats
# Spend, caps, limits and fallbacks, with a scripted agent that calls the scripted model through the gateway.
# shellcheck disable=SC2016 # the scripted agent expands these

load support/project
load support/engines
load support/spend

# A call is 100 input tokens, 40 from the cache and 20 of output, which these prices make exactly $1.
setup() {
  metered_project
  setting "AGENT_PRICES=test-*=5000/25000/0"
}

teardown() { leave_backend; }

cost() { mk agent-cost JSON=1 | node -p "const cost = JSON.parse(fs.readFileSync(0)); $1"; }
calls() { grep -c . "$MODEL_LOG"; }

# Runs the kit with its clock set to a local time, from where it keeps ticking.
at_time() { FAKE_NOW=$1 NODE_OPTIONS="--require \"$KIT/test/support/clock.cjs\"" "${@:2}"; }

@test "agent-cost shows spend by day, ticket, step and model, and the first line says who is billed" {
  model && ticket 2
  agent <<<'review:*) call-model test-big && approve ;; *) call-model && call-model && save "$AGENT_TICKET.txt" ok ;;'
  run -0 mk agent-run
  has "${lines[0]}" "is billed to ANTHROPIC_API_KEY at 127.0.0.1:$PORT; metered spend stops at \$10.00 a ticket and \$50.00 a day"
  same "$(cost 'JSON.stringify(cost.total.tokens)')" '{"input":600,"cacheRead":240,"cacheWrite":0,"output":120}'
  same "$(cost '[cost.days, cost.tickets, cost.steps, cost.models].flat().map(({ name, usd }) => `${name}=${usd}`).join(" ")')" \
    "$(date +%F)=6 1=3 2=3 implement=4 review=2 test-model=4 test-big=2"
  has "$(mk agent-cost | tr -s ' ')" 'Total 600 240 0 120 $6.00'
  has "$(mk agent-cost N=2 | tr -s ' ')" 'Total 300 120 0 60 $3.00'
}

@test "an unknown price is assumed, and never counted as zero" {
  model
  run -0 mk agent-run AGENT_PRICES=
  has "$output" "test-model has no known price"
  same "$(cost 'cost.total.usd > 0 && cost.total.approximate')" true
}

@test "promise 7: at a ticket's cap the gateway answers 403, and the ticket is held with its work" {
  model && ticket 2
  agent <<'SH'
  implement:1) save 1.txt early; while call-model >"$SYNC/answer"; do :; done; exit 1 ;;
SH
  run -0 mk agent-run AGENT_MAX_TICKET_USD=2.50
  same "$(calls)" 3
  has "$(cat "$SYNC/answer")" "403"
  has "$(queue_field 1 reason)" 'its spend of $3.00 has reached AGENT_MAX_TICKET_USD'
  same "$(git show agent/1:1.txt)" early
  same "$(landed)" 2

  agent <<<'implement:1) call-model ;;'
  mk agent-requeue N=1 && mk agent-run AGENT_MAX_TICKET_USD=2.50
  same "$(landed)" "2 1"
}

@test "promise 7: an agent that keeps calling after a refusal is stopped" {
  model
  agent <<<'implement:1) for _ in $(seq 600); do call-model; sleep 0.1; done; reached survived ;;'
  run -0 mk agent-run AGENT_MAX_TICKET_USD=1
  same "$(calls) $(queue_field 1 state)" "1 held"
  [ ! -e "$SYNC/survived" ]
}

@test "promise 7: at the daily cap the queue waits, across a restart, and carries on after midnight" {
  model && ticket 2 && ticket 3
  setting AGENT_MAX_DAILY_USD=2
  run -0 at_time 2030-05-01T23:00:00 mk agent-run
  has "$output" "today's spend of \$2.00 has reached AGENT_MAX_DAILY_USD"
  at_time 2030-05-01T23:30:00 mk agent-run
  same "$(calls) $(landed) $(queue_field 3 state)" "2 1 ready"
  has "$(at_time 2030-05-01T23:30:00 mk agent-status)" "until midnight"

  at_time 2030-05-01T23:59:52 in_background start.ts FOREGROUND=1
  eventually grep -q "status: done" tickets/3-work.md
  same "$(cost 'cost.days.map(({ name, usd }) => `${name}=${usd}`).join(" ")')" "2030-05-01=2 2030-05-02=1"
}

@test "a usage limit pauses the queue until the reset, and costs no attempt" {
  model FAKE_FAIL='{"status": 429, "headers": {"retry-after": "4"}, "times": 1}'
  ticket 2
  run -0 mk agent-run AGENT_REPAIRS=0
  has "$output" "ANTHROPIC_API_KEY has reached a usage limit"
  same "$(landed)" "1 2"
  same "$(node -p 'const [a, b] = fs.readFileSync(0, "utf8").trim().split("\n").map((line) => JSON.parse(line)); b.at - a.at >= 4000' <"$MODEL_LOG")" true
}

@test "a long limit is remembered across a restart, and shows in the status" {
  model FAKE_FAIL='{"status": 429, "headers": {"retry-after": "86400"}}'
  mk agent-run && mk agent-run
  same "$(calls) $(queue_field 1 state)" "1 ready"
  has "$(mk agent-status)" "ANTHROPIC_API_KEY has reached a usage limit"
}

@test "an overloaded provider and a cut reply are waited out, and lose no commits" {
  agent <<<'implement:*) [ -f early.txt ] || save early.txt "$RANDOM"; call-model && save "$AGENT_TICKET.txt" ok ;;'
  model FAKE_FAIL='{"status": 529, "times": 1}'
  run -0 mk agent-run AGENT_REPAIRS=0
  has "$output" "is failing (status 529"
  ticket 2
  model FAKE_FAIL='{"cut": true, "times": 1}'
  run -0 mk agent-run AGENT_REPAIRS=0
  has "$output" "the reply was cut off"
  same "$(git ls-files '*.txt' | xargs)" "1.txt 2.txt early.txt hello.txt"
  same "$(passes)" "implement:1 implement:1 review:1 implement:2 implement:2 review:2"
}

@test "a bad key stops the run with the fix, holds nothing, and is not quoted back to the agent" {
  model FAKE_FAIL='{"status": 401, "body": {"error": {"message": "bad key made-up-key-0123"}}}'
  ticket 2
  run -1 kit_script run.ts
  has "${lines[${#lines[@]} - 1]}" "status 401 (bad key [redacted]); check ANTHROPIC_API_KEY"
  same "$(passes) $(queue_field 1 state)" "implement:1 ready"
}

@test "a fallback runtime takes over while the first is limited" {
  model FAKE_FAIL='{"status": 429, "headers": {"retry-after": "3600"}}'
  { sed -n 1p "$BATS_TEST_TMPDIR/agent.sh" && echo "# Provider: anthropic" && sed 1d "$BATS_TEST_TMPDIR/agent.sh"; } >"$SYNC/first.sh"
  agent <<<'implement:1) save 1.txt "$AGENT_MODEL" ;;'
  echo "# Provider: none" >>"$BATS_TEST_TMPDIR/agent.sh"
  mk agent-run AGENT_RUNTIME="$SYNC/first.sh" AGENT_RUNTIME_FALLBACK="$BATS_TEST_TMPDIR/agent.sh" AGENT_MODEL=usual AGENT_MODEL_FALLBACK=spare
  same "$(calls) $(cat 1.txt)" "1 spare"
}

@test "a second review on another runtime must approve too" {
  agent <<<'review:1) echo second >>"$SYNC/passes"; grep -q repair 1.txt && approve || report "{\"status\": \"changes\", \"issues\": [\"No\"]}" ;;'
  mv "$BATS_TEST_TMPDIR/agent.sh" "$SYNC/second.sh"
  agent </dev/null
  mk agent-run AGENT_RUNTIME_SECOND_REVIEW="$SYNC/second.sh"
  same "$(passes)" "implement:1 review:1 review:1 second repair:1 review:1 review:1 second"
  same "$(landed)" 1
}

@test "promise 3: a pass's token is dead after the pass, and gates get none" {
  model
  setting "GATE_TEST=env >>$SYNC/gate-env"
  agent <<'SH'
  implement:1) echo "$ANTHROPIC_API_KEY" >"$SYNC/token"; save 1.txt ok ;;
  review:1) ANTHROPIC_API_KEY=$(cat "$SYNC/token") call-model >"$SYNC/answer"; call-model && approve ;;
SH
  mk agent-run
  has "$(cat "$SYNC/answer")" 401
  same "$(calls) $(landed)" "1 1"
  lacks "$(cat "$SYNC/gate-env" "$SYNC/token")" "$ANTHROPIC_API_KEY"
  lacks "$(cat "$SYNC/gate-env")" ANTHROPIC
}

@test "promise 7: a ticket at its cap whose approval is outdated is held, and not reviewed again and again" {
  model
  setting AGENT_MAX_TICKET_USD=1
  agent <<<'review:1) call-model && approve ;;'
  mk agent-run DRY_RUN=1
  echo "And more." >>tickets/1-work.md
  mk agent-run
  same "$(queue_field 1 state) $(passes)" "held implement:1 review:1"
}
