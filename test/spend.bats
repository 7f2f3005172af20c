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
held() { mk agent-queue JSON=1 | node -p 'JSON.parse(fs.readFileSync(0)).tickets.filter(({ state }) => state === "held").map(({ reason }) => JSON.stringify(reason)).join("\n")'; }

# Runs the kit with its clock set to a local time, from where it keeps ticking.
at_time() { FAKE_NOW=$1 NODE_OPTIONS="--require \"$KIT/test/support/clock.cjs\"" "${@:2}"; }

@test "agent-cost shows spend by day, ticket, step and model, and the first line says who is billed" {
  model && ticket 2
  agent <<<'review:*) call-model test-big && approve ;; *) call-model && call-model && save "$AGENT_TICKET.txt" ok ;;'
  run -0 mk agent-run
  has "${lines[0]}" "is billed to ANTHROPIC_API_KEY at 127.0.0.1:$PORT; metered spend stops at \$10.00 a ticket and \$50.00 a day"
  same "$(cost 'JSON.stringify(cost.total.tokens) + "\n" +
    [cost.days, cost.tickets, cost.steps, cost.models].flat().map(({ name, usd }) => `${name}=${usd}`).join(" ")')" \
    '{"input":600,"cacheRead":240,"cacheWrite":0,"output":120}'$'\n'"$(date +%F)=6 1=3 2=3 implement=4 review=2 test-model=4 test-big=2"
  has "$(mk agent-cost | tr -s ' ')" 'Total 600 240 0 120 $6.00'
  has "$(mk agent-cost N=2 | tr -s ' ')" 'Total 300 120 0 60 $3.00'
}

@test "promise 7: at a ticket's cap the gateway answers 403, the ticket is held with its work, and an agent that keeps calling is stopped" {
  model && ticket 2 && ticket 3
  agent <<'SH'
  implement:1) save 1.txt early; while call-model >"$SYNC/answer"; do :; done; exit 1 ;;
  implement:3) while call-model; do :; done; for _ in $(seq 60); do sleep 1; call-model; done; reached survived ;;
SH
  run -0 mk agent-run AGENT_MAX_TICKET_USD=2.50
  same "$(calls) $(landed)" "6 2"
  has "$(cat "$SYNC/answer")" "403"
  same "$(git show agent/1:1.txt)" early
  [ ! -e "$SYNC/survived" ]
  run -0 held
  same "${#lines[@]}" 2
  for line in "${lines[@]}"; do has "$line" 'its spend of $3.00 has reached AGENT_MAX_TICKET_USD'; done

  agent <<<'implement:1) call-model ;;'
  mk agent-requeue N=1 && mk agent-run AGENT_MAX_TICKET_USD=2.50
  same "$(landed)" "2 1"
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

@test "a usage limit, an overloaded provider and a cut reply are waited out, and cost no attempt and no commit" {
  model FAKE_FAIL='[{"status": 429, "headers": {"retry-after": "4"}, "times": 1}, {"status": 529, "times": 1}, {"cut": true, "times": 1}]'
  ticket 2
  agent <<<'implement:*) save "pass-$(grep -c . "$SYNC/passes").txt" early; call-model ;;'
  run -0 mk agent-run AGENT_REPAIRS=0
  has "$output" "ANTHROPIC_API_KEY has reached a usage limit"
  same "$(node -p 'const [a, b] = fs.readFileSync(0, "utf8").trim().split("\n").map((line) => JSON.parse(line)); b.at - a.at >= 4000' <"$MODEL_LOG")" true
  has "$output" "is failing (status 529"
  has "$output" "the reply was cut off"
  same "$(landed)" "1 2"
  same "$(passes)" "implement:1 implement:1 implement:1 implement:1 review:1 implement:2 review:2"
  same "$(git ls-files 'pass-*' | xargs)" "pass-1.txt pass-2.txt pass-3.txt pass-4.txt pass-6.txt"
}

@test "a bad key stops the run with the fix, holds nothing, and is not quoted back to the agent" {
  model FAKE_FAIL='{"status": 401, "body": {"error": {"message": "bad key made-up-key-0123"}}}'
  ticket 2
  run -1 kit_script run.ts
  has "${lines[${#lines[@]} - 1]}" "status 401 (bad key [redacted]); check ANTHROPIC_API_KEY"
  same "$(passes) $(queue_field 1 state)" "implement:1 ready"
}

@test "a fallback runtime takes over while the first is limited, and a long limit outlasts a restart and shows in the status" {
  model FAKE_FAIL='{"status": 429, "headers": {"retry-after": "86400"}}'
  { sed -n 1p "$BATS_TEST_TMPDIR/agent.sh" && echo "# Provider: anthropic" && sed 1d "$BATS_TEST_TMPDIR/agent.sh"; } >"$SYNC/first.sh"
  agent <<<'implement:1) save 1.txt "$AGENT_MODEL" ;;'
  echo "# Provider: none" >>"$BATS_TEST_TMPDIR/agent.sh"
  mk agent-run AGENT_RUNTIME="$SYNC/first.sh" AGENT_RUNTIME_FALLBACK="$BATS_TEST_TMPDIR/agent.sh" AGENT_MODEL=usual AGENT_MODEL_FALLBACK=spare
  same "$(calls) $(cat 1.txt)" "1 spare"

  ticket 2
  mk agent-run AGENT_RUNTIME="$SYNC/first.sh"
  same "$(calls) $(queue_field 2 state)" "1 ready"
  has "$(mk agent-status)" "ANTHROPIC_API_KEY has reached a usage limit"
}

@test "a second review on another runtime must approve too, and its unknown price is assumed, never zero" {
  model
  agent <<<'review:1) call-model unheard-of; echo second >>"$SYNC/passes"; grep -q repair 1.txt && approve || report "{\"status\": \"changes\", \"issues\": [\"No\"]}" ;;'
  mv "$BATS_TEST_TMPDIR/agent.sh" "$SYNC/second.sh"
  agent </dev/null
  run -0 mk agent-run AGENT_RUNTIME_SECOND_REVIEW="$SYNC/second.sh"
  same "$(passes)" "implement:1 review:1 review:1 second repair:1 review:1 review:1 second"
  same "$(landed)" 1
  has "$output" "unheard-of has no known price"
  same "$(cost 'cost.total.usd > 0 && cost.total.approximate')" true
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
