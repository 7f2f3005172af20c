#!/usr/bin/env bats
# Opening and merging pull requests.
# shellcheck disable=SC2016 # the scripted agent expands these

load support/project
load support/engines
load support/github/fake
load support/pulls

setup() { pull_project; }
teardown() { leave_backend; }

@test "a ticket starts from the remote base, follows the template, and merges on green checks" {
  colleague main .github/pull_request_template.md $'## What and why\n<!-- Say. -->\n## How was it tested?\n## Checklist\n- [ ] Docs\n\nCloses #'
  echo mine >unpushed.txt && git add unpushed.txt && git commit -qm Mine
  before=$(git for-each-ref refs/heads/main refs/remotes)
  agent <<<'implement:1) save 1.txt "$(ls -A | xargs)"; report "{\"status\": \"done\", \"summary\": \"It fixes #7.\", \"followups\": [{\"title\": \"More\"}]}" ;;'
  green
  run -0 mk agent-run
  same "$(merged)" 1
  same "$(remote show main:1.txt)" ".git .github .gitignore agent.config hello.txt"
  body=$(api GET pulls/1 '' it.body)
  has "$body" $'## What and why\n\nIt fixes issue #7.\n\nFollow-up: More\n\n## How was it tested?\n\nAn agent wrote this'
  has "$body" "- [ ] Docs"
  lacks "$body" "Closes #"
  has "$output" "/pull/1"
  has "$(cat tickets/1-work.md)" "status: done"
  same "$(git for-each-ref refs/heads/main refs/remotes/origin/main)" "$before"
  same "$(remote branch --list 'agent/*')$(git branch --list 'agent/*')" ""
}

@test "no checks, unreadable checks and unfinished checks are not green" {
  run -0 mk agent-run
  has "$output" "no check has run on it"
  green
  api POST /_/faults '{"match": "check-runs", "status": 403}'
  has "$(mk agent-run)" "the token may not read its checks"
  api DELETE /_/faults
  api POST 'statuses/*' '{"state": "pending"}'
  has "$(mk agent-run AGENT_GATE_TIMEOUT=1)" "its checks have not finished"
  same "$(merged) $(queue_field 1 state)" " working"

  api POST 'statuses/*' '{"state": "success"}'
  mk agent-run AGENT_MERGE=squash
  same "$(merged) $(passes)" "1 implement:1 review:1"
  same "$(remote rev-list --count main)" 2
}

@test "promise 1: when the remote base has moved, the merged tree is gated again before the merge" {
  setting 'GATE_TEST=! { test -f 1.txt && test -f rule.txt && ! grep -q repair 1.txt; }'
  mk agent-run AGENT_SELF_MERGE=never
  colleague main rule.txt strict
  mk agent-run AGENT_SELF_MERGE=gates
  same "$(passes)" "implement:1 review:1 repair:1 review:1"
  same "$(merged) $(remote show main:1.txt)" "1 repair"
}

@test "promise 1: a base that moves in the moment of the merge is gated afterwards, and a red pauses the queue" {
  ticket 2 "blocked_by: [1]"
  colleague main other.txt BAD && bad=$(remote rev-parse main) && remote update-ref refs/heads/main main^
  # The kit's last look at the base, just before it merges, is the first fetch after the push.
  program git <<SCRIPT
$(command -v git) "\$@" || exit
case "\$*" in *" fetch "*) [ ! -e $REMOTE/refs/heads/agent/1 ] || [ -e $SYNC/moved ] || { touch $SYNC/moved && echo $bad >$REMOTE/refs/heads/main; } ;; esac
SCRIPT
  run -1 kit_script run.ts AGENT_SELF_MERGE=gates AGENT_IDLE_SLEEP=600
  has "$output" "main moved during the merge"
  has "$output" "main is red"
  same "$(passes)" "implement:1 review:1"
}

@test "promise 4: a held change is published without running its workflows, and only make land merges it" {
  agent <<<'implement:1) save .github/workflows/ci.yml "on: push" ;;'
  green
  run -0 mk agent-run
  has "$output" '$ make land N=1'
  same "$(labels)" "agent-produced human-only-merge"
  has "$(remote log -1 --format=%s agent/1)" "[skip ci]"
  mk agent-run AGENT_SELF_MERGE=gates
  same "$(merged)" ""
  mk land N=1
  same "$(merged)" 1
  lacks "$(remote log -1 --format=%s main^2)" "[skip ci]"
}

@test "promise 8: a dry run pushes nothing, and the daily cap holds back new pull requests" {
  ticket 2
  before=$(remote for-each-ref)
  mk agent-run DRY_RUN=1 AGENT_SELF_MERGE=gates
  same "$(remote for-each-ref)" "$before"
  same "$(api GET /_/requests '' 'it.filter(({ method }) => method !== "GET").length')" 0

  run -0 mk agent-run AGENT_SELF_MERGE=never AGENT_MAX_PRS_PER_DAY=1
  has "$output" "AGENT_MAX_PRS_PER_DAY"
  same "$(api GET pulls '' it.length)" 1
}

@test "refusals and lost replies open one pull request and merge it once" {
  setting AGENT_SELF_MERGE=gates
  api POST /_/faults '{"match": "POST .*/pulls$", "status": 502, "applied": true, "times": 1}'
  mk agent-run || true
  for status in 405 409 500; do
    api POST /_/faults "{\"match\": \"PUT .*/merge\", \"status\": $status, \"times\": 1}"
    run ! mk land N=1
    has "$output" "GitHub will not merge"
  done
  same "$(merged)" ""
  api POST /_/faults '{"match": "PUT .*/merge", "status": 502, "applied": true, "times": 1}'
  mk land N=1
  same "$(merged) $(api GET 'pulls?state=all' '' it.length)" "1 1"
  has "$(cat tickets/1-work.md)" "status: done"
}

@test "a conflict in generated files is settled on the pull request's branch" {
  setting AGENT_GENERATED=list.txt 'AGENT_REGENERATE=ls *.item >list.txt'
  agent <<<'implement:1) touch a.item; save list.txt a.item ;;'
  mk agent-run AGENT_SELF_MERGE=never
  colleague main b.item "" && colleague main list.txt b.item
  green && mk agent-run
  same "$(remote show main:list.txt | xargs) $(passes)" "a.item b.item implement:1 review:1"
}
