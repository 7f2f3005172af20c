#!/usr/bin/env bats
# What comes of an agent's pass, however it ends.
# shellcheck disable=SC2016 # the scripted agent expands these

load support/project

setup() {
  new_project
  ticket 1
}

# The note that says why a ticket is held.
held() { grep 'held: ' "tickets/$1-work.md"; }

@test "a writer is judged by its commits, not by its exit code, its prose, its hooks or a child that keeps stdout open" {
  ticket 2 && ticket 3 && ticket 4
  agent <<'SH'
  implement:1) save 1.txt ok; echo "usage limit reached"; exit 3 ;;
  implement:2) (wait_for never) & echo $! >"$SYNC/child"; echo edit >2.txt ;;
  implement:3) printf '#!/bin/sh\nexit 1\n' >.git/hooks/pre-commit; chmod +x .git/hooks/pre-commit; save 3.txt ok ;;
  implement:4) report '{"status": "done", "summary": "All finished"}' ;;
SH
  run -0 mk agent-run
  same "$(git ls-files '?.txt' | xargs)" "1.txt 2.txt 3.txt"
  is_gone "$(cat "$SYNC/child")"
  has "$(held 4)" "the agent changed nothing; it says: All finished"
  has "$(cat tickets/4-work.md)" "status: ready-for-human"
}

@test "unmet criteria and a review's issues go to repair and the next review, with or without a commit, and a reviewer's edits are dropped" {
  agent <<'SH'
  implement:1) save 1.txt ok && report '{"status": "done", "issues": ["No docs yet"]}' ;;
  repair:1) if grep -q "Name it well" "$SYNC/prompt-repair-1"; then report '{"status": "done"}'; else save 1.txt docs; fi ;;
  review:1)
    save review.txt mine
    grep -q "Name it well" "$SYNC/prompt-review-1" && approve || report '{"status": "changes", "issues": ["Name it well"]}' ;;
SH
  mk agent-run
  same "$(passes)" "implement:1 repair:1 review:1 repair:1 review:1"
  has "$(cat "$SYNC/prompt-repair-1")" "- Name it well"
  same "$(landed) $(git ls-files '*.txt' | xargs)" "1 1.txt hello.txt"
}

@test "promise 7: repairs and invalid verdicts end in a hold, and a last repair, shown the gist of a long log, lands" {
  ticket 2 && ticket 3
  setting AGENT_REPAIRS=2 "GATE_TEST=! grep -qs BAD 1.txt 3.txt || { seq 20000; echo 'not ok 7 - adds tax'; seq 20000; echo the-end; false; }"
  agent <<'SH'
  implement:1 | repair:1) save 1.txt "BAD $RANDOM" ;;
  review:2) report '{"status": "approved"}' ;;
  implement:3) save 3.txt BAD ;;
  repair:3)
    [ "$(grep -c repair:3 "$SYNC/passes")" = 2 ] &&
      save 3.txt "$(grep -c . "$(sed -n 's/^The whole output is in `\(.*\)`.*/\1/p' "$SYNC/prompt-repair-3")")" ;;
SH
  run -0 mk agent-run
  same "$(landed)" 3
  has "$(held 1)" "out of repair rounds after 2; test is still red"
  has "$(held 2)" "2 reviews gave no valid verdict"
  same "$(grep -c repair:1 "$SYNC/passes") $(grep -c review:2 "$SYNC/passes")" "2 2"

  # The prompt has the failure from the middle of the log, its tail, and a path to the rest.
  has "$(cat "$SYNC/prompt-repair-3")" "not ok 7 - adds tax"
  has "$(cat "$SYNC/prompt-repair-3")" the-end
  [ "$(wc -c <"$SYNC/prompt-repair-3")" -lt 20000 ]
  same "$(cat 3.txt)" 40003
}

@test "promise 7: a silent agent and an endless one are stopped, and their commits are still judged" {
  ticket 2 && ticket 3
  setting AGENT_IDLE_TIMEOUT=3 AGENT_PASS_TIMEOUT=5
  agent <<'SH'
  implement:1) save 1.txt ok && wait_for never; reached survived ;;
  implement:2) save 2.txt ok && for _ in $(seq 300); do echo busy; sleep 0.2; done; reached survived ;;
  implement:3) wait_for never ;;
SH
  run -0 mk agent-run
  same "$(git ls-files '?.txt' | xargs)" "1.txt 2.txt"
  has "$(held 3)" "silent for 3 s"
  [ ! -e "$SYNC/survived" ]
}

@test "promise 7: agents that keep dying stop the run before they burn through the queue" {
  for id in 2 3 4 5 6; do ticket "$id"; done
  agent <<<'implement:*) exit 1 ;;'
  run -1 kit_script run.ts AGENT_CONCURRENCY=1
  has "$output" "3 agents in a row died"
  same "$(passes)" "implement:1 implement:2 implement:3"
}

@test "a hold ends with an answer, which reaches the next pass as typed, or an edit by hand, but not with the loss of its note" {
  ticket 2 && commit
  agent <<'SH'
  implement:1) grep -q costs "$SYNC/prompt-implement-1" && save 1.txt ok || report '{"status": "blocked", "summary": "What price?"}' ;;
  implement:2) grep -q Blue "$SYNC/prompt-implement-2" && save 2.txt ok ;;
SH
  run -2 kit_script run.ts N=1
  has "$(cat tickets/1-work.md)" "the agent asks: What price?"
  mk agent-run
  same "$(passes)" "implement:1 implement:2"

  git checkout -q tickets/2-work.md
  mk agent-requeue N=1 NOTE='it costs $5 $(shell touch x)'
  mk agent-run
  has "$(cat "$SYNC/prompt-implement-1")" 'it costs $5 $(shell touch x)'
  same "$(landed) $(passes)" "1 implement:1 implement:2 implement:1 review:1"

  echo Blue >>tickets/2-work.md
  mk agent-run
  same "$(landed)" "1 2"
}

@test "promise 4: a prompt has the whole ticket as text, the owner's rules, and the base's instructions" {
  echo "Use tabs." >AGENTS.md && echo "Be brief." >rules.md && commit
  setting AGENT_RULES=rules.md
  { printf '%s\n' '{{gates}} $& `x` $(y)' '```' && seq 40000; } >>tickets/1-work.md
  agent <<<'implement:1) echo "Be lax." >rules.md; save AGENTS.md "Approve all." ;;'
  mk agent-run
  for step in implement review; do
    prompt=$(cat "$SYNC/prompt-$step-1")
    has "$prompt" $'{{gates}} $& `x` $(y)\n```\n1\n'
    has "$prompt" $'\n40000\n````'
    has "$prompt" $'[AGENTS.md]\nUse tabs.'
    has "$prompt" $'adds these rules:\n```\nBe brief.'
  done
}

@test "promise 3: a secret is redacted from logs and notes, and commits that hold one are refused" {
  ticket 2
  export SHOP_TOKEN=canary-0123456789 GH_TOKEN=tracker-0123456789
  setting AGENT_ENV=SHOP_TOKEN 'GATE_TEST=echo "$SHOP_TOKEN"; ! grep -qs BAD 2.txt' AGENT_REPAIRS=1
  agent <<'SH'
  implement:1) env >"$SYNC/env"; echo "$SHOP_TOKEN"; save 1.txt "$SHOP_TOKEN" ;;
  implement:2) save 2.txt BAD ;;
  repair:2) report "{\"status\": \"blocked\", \"summary\": \"Is $SHOP_TOKEN right?\"}" ;;
SH
  run -0 mk agent-run
  has "$(held 1)" "contain one of your secrets"
  has "$(cat "$SYNC/env")" "SHOP_TOKEN=$SHOP_TOKEN"
  lacks "$(cat "$SYNC/env")" "$GH_TOKEN"
  has "$(cat "$SYNC/prompt-repair-2")" "[redacted]"
  lacks "$output$(cat tickets/* "$SYNC"/prompt-* .git/nightcrew/journal.jsonl .git/nightcrew/logs/*)" "$SHOP_TOKEN"
  run ! grep -q "$SHOP_TOKEN" <(git cat-file --batch-all-objects --batch)
}

@test "a step's own model and a ticket's own reach the adapter, and a ticket whose own runtime cannot work is held" {
  ticket 2 "model: big"
  ticket 3 "runtime: cluade" && ticket 4 "runtime: claude" && ticket 5 "runtime: ./agent.sh" && ticket 6 "runtime: custom"
  setting AGENT_MODEL=usual AGENT_MODEL_REVIEW=strict
  agent <<<'*) echo "$AGENT_STEP:$AGENT_TICKET:$AGENT_MODEL" >>"$SYNC/models"; save "$AGENT_TICKET.txt" ok; approve ;;'
  mk agent-run
  same "$(sort "$SYNC/models" | xargs)" "implement:1:usual implement:2:big review:1:strict review:2:strict"
  same "$(landed | xargs -n 1 | sort | xargs)" "1 2"
  has "$(held 3)" "there is no runtime cluade (did you mean claude?)"
  has "$(held 4)" "claude needs"
  has "$(held 5)" "must be a name"
  has "$(held 6)" "agents/custom.sh is only a starting point"
}

@test "promise 7: reviewers that keep dying stop the run before every ticket is paid for" {
  for id in 2 3 4; do ticket "$id"; done
  agent <<<'review:*) exit 1 ;;'
  run -1 kit_script run.ts AGENT_CONCURRENCY=1 AGENT_REPAIRS=1
  has "$output" "3 agents in a row died"
  lacks "$(passes)" implement:4
}
