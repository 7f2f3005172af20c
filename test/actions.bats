#!/usr/bin/env bats
# The workflow template's own steps, each time in a fresh clone, against the fake GitHub.
# shellcheck disable=SC2016 # the scripted agent expands these

load support/project
load support/engines
load support/github/fake
load support/pulls
load support/spend

setup() {
  new_project
  printf '%s\n' AGENT_IDLE_SLEEP=1 AGENT_REPAIRS=1 AGENT_CONCURRENCY=1 'AGENT_PRICES=test-*=5000/25000/0' >>agent.config
  commit
  export OVERRIDE='{"AGENT_SANDBOX": "none"}' PATH=$KIT/test/support/bin:$PATH
}
teardown() { leave_backend; }

# A new runner. Only the remote and the fake outlive the one before.
fresh_clone() {
  cd "$BATS_TEST_TMPDIR" && rm -rf "$PROJECT" "$HOME/.cache" "$SYNC/passes" && touch "$SYNC/passes"
  PROJECT=$(mktemp -d "$BATS_TEST_TMPDIR/runner.XXXXXX")
  git clone -q "$REMOTE" "$PROJECT" && cd "$PROJECT" && ln -s "$KIT" .nightcrew
}
step() { node "$KIT/test/support/workflow-step.mjs" "$1"; }
job() { fresh_clone && step Work; }
issue() { api POST issues "{\"title\": \"$1\", \"labels\": [\"ready-for-agent\"]}"; }
ci() { api POST check-runs "{\"head_sha\": \"agent/1\", \"conclusion\": \"$1\", \"log\": \"error: boom\"}"; }
line() { grep -E "^.{4}  workflow  " <<<"$output" | tr -s ' '; }

@test "promises 6 and 7: successive jobs carry on work that was cut short, and keep holds, reviews and repair counts" {
  fake_github && issue First && issue Second
  agent <<'SH'
  implement:1) [ -e early.txt ] || { echo early >early.txt; reached time-up; sleep 300; }; save 1.txt late ;;
  implement:2) report '{"status": "blocked", "summary": "Which colour?"}' ;;
  repair:1) save "repair-$RANDOM.txt" mended ;;
SH
  fresh_clone && step Install
  TIME_UP=$SYNC/time-up NODE_OPTIONS="--require \"$KIT/test/support/time-up.cjs\"" run -0 step Work
  has "$output" "its 120 minutes are up"
  same "$(remote branch --format '%(refname:short)' | xargs)" "main nightcrew-state"

  job
  same "$(passes) $(remote show agent/1:early.txt)" "implement:1 review:1 implement:2 early"
  ci failure && job
  same "$(passes)" "repair:1 review:1"
  has "$(cat "$SYNC/prompt-repair-1")" "error: boom"
  ci failure && job
  same "$(passes)" ""
  has "$(api_json GET issues/1/comments)" "out of repair rounds after 1"

  api POST issues/3/comments '{"body": "@agent try the other way"}' && job
  same "$(passes)" "repair:1 review:1"
  ci success && job
  same "$(passes)|$(merged)|$(api GET 'pulls?state=all' '' it.length)|$(api GET issues/1 '' it.state)" "|1|1|closed"

  before=$(remote for-each-ref)
  run -0 job
  lacks "$output" "sandbox:"
  same "$(remote for-each-ref)" "$before"
  has "$(api_json GET issues/2/labels)" needs-decision
  same "$(remote rev-list --count nightcrew-state)" 1
  cd "$BATS_TEST_TMPDIR"/runner.*
  GITHUB_STEP_SUMMARY=$SYNC/summary step Show
  has "$(cat "$SYNC/summary")" "Which colour?"
}

@test "promise 7: a killed job's work and spend are kept, the day's cap spans jobs, and none pays that cannot record it" {
  ticket 1 && ticket 2 "priority: high" && commit && fake_github && model
  agent <<<'implement:1) call-model; save 1.txt early; reached working; sleep 300 ;; implement:2) ;;'
  printf '#!/bin/sh\n[ "$1" != refs/heads/nightcrew-state ]\n' >"$REMOTE/hooks/update" && chmod +x "$REMOTE/hooks/update"
  fresh_clone && run ! step Work
  has "$output" "cannot push nightcrew-state"
  same "$(passes)" ""
  rm "$REMOTE/hooks/update"

  fresh_clone
  step Work >"$SYNC/out" 2>&1 3>&- &
  eventually test -e "$SYNC/working"
  owner=$(compgen -G '.git/nightcrew/locks/launcher@*') && owner=${owner##*@}
  kill -KILL "${owner%-*}"
  step Keep

  colleague nightcrew-state journal.jsonl "$(remote show nightcrew-state:journal.jsonl)"$'\n{"v":1,"type":"gates","key":"by-hand"}'
  fresh_clone
  OVERRIDE='{"AGENT_SANDBOX": "none", "AGENT_MAX_DAILY_USD": "1"}' run -0 step Work
  has "$output" 'spend of $1.00 has reached AGENT_MAX_DAILY_USD'
  same "$(passes) $(git show agent/1:1.txt) $(queue_field 2 state)" " early held"
  lacks "$(cat .git/nightcrew/journal.jsonl)" by-hand
}

@test "a clone with no journal takes up the pull requests of another, and implements none of them again" {
  for id in 1 2 3; do ticket $id; done
  commit && fake_github
  mk agent-run AGENT_LAND=pr AGENT_SELF_MERGE=never
  run ! mk agent-ci AGENT_LAND=pr
  has "$output" "a journal or agent branches of its own"
  number() { api GET "pulls?head=acme:agent/$1" '' 'it[0].number'; }
  api PUT "pulls/$(number 2)/merge"
  api PATCH "pulls/$(number 3)" '{"state": "closed"}'
  green && fresh_clone
  mk agent-run AGENT_LAND=pr
  same "$(passes)|$(merged)|$(api GET 'pulls?state=all' '' it.length)" "review:1|1|3"
  same "$(queue_field 2 state) $(queue_field 3 state)" "done held"
}

@test "actionlint passes the template and the kit's own workflow" {
  PATH=$PATH:${TEST_ACTIONLINT-/nowhere}
  command -v actionlint || skip "needs actionlint"
  actionlint "$KIT/templates/github-actions.yml" "$KIT"/.github/workflows/*.yml
}

@test "the doctor passes the template, and names each way in which a workflow disagrees with the settings" {
  mkdir -p .github/workflows
  cp "$KIT/templates/github-actions.yml" .github/workflows/good.yml
  sed -e '/AGENT_LAND/d; /fetch-depth/d; /persist-cred/d; s/progress: false/progress: true/; s/issues: write/issues: read/' \
    -e 's/ready-for-agent/go/; s/minutes: 140/minutes: 60/; /ANTHROPIC/d' .github/workflows/good.yml >.github/workflows/bad.yml
  ANTHROPIC_API_KEY=made-up-key-0123 run -1 kit_script setup/doctor.ts
  has "$(line)" "ok workflow good.yml: it agrees with the settings"
  lacks "$(line)" "FAIL workflow good.yml"
  has "$(line | grep good.yml)" NIGHTCREW_TOKEN
  for fault in "AGENT_LAND: pr" "fetch-depth: 0" "persist-credentials" "concurrency group" "write for issues" "the label go" \
    "timeout-minutes to 130" "use ANTHROPIC_API_KEY"; do
    has "$(line | grep bad.yml)" "$fault"
    lacks "$(line | grep good.yml)" "$fault"
  done
}
