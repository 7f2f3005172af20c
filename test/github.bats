#!/usr/bin/env bats
# GitHub issues as the queue, from the labels to a local landing.

load support/project
load support/engines
load support/github/fake
load support/pulls

teardown() { leave_backend; }

@test "issues land in the order of their blockers, a reply answers a question, and a bad token is named" {
  new_project
  rmdir tickets
  fake_github
  agent <<'AGENT'
  implement:1)
    if grep -q 'Use blue' "$SYNC/prompt-implement-1"; then save colour.txt blue
    else report '{"status": "blocked", "summary": "Which colour?"}'; fi ;;
AGENT
  run -0 mk agent-labels
  has "$output" "created ready-for-agent"
  api POST issues '{"title": "Paint it", "body": "<!-- EVIL -->", "labels": ["ready-for-agent"]}'
  api POST issues '{"title": "Then this", "body": "Blocked by #1", "labels": ["ready-for-agent"]}'

  run -0 mk agent-run
  same "$(api GET issues/1 '' 'it.labels.map(({ name }) => name)')" ready-for-agent,needs-decision
  AS=stranger api POST issues/1/comments '{"body": "@agent EVIL"}'
  api POST issues/1/comments '{"body": "@agent Use blue"}'

  run -0 mk agent-run
  same "$(landed)" "1 2"
  has "$(cat "$SYNC/prompt-implement-1")" "Which colour?"
  lacks "$(cat "$SYNC"/prompt-*)" EVIL
  same "$(api GET 'issues?state=closed' '' 'it.map(({ labels }) => labels.length)')" 1,1
  run -0 api GET issues/2/comments '' 'it.length + " " + it[0].body'
  has "$output" "1 <!-- nightcrew:progress -->"
  has "$output" "Nothing was pushed. Cost:"
  same "$(git -C "$REMOTE" rev-list --all --count)" 1

  GH_TOKEN=expired-1 run -2 mk agent-queue
  has "$output" "refused the token from GH_TOKEN; run gh auth login"
}

@test "an issue becomes a pull request, and a person's merge closes it with its follow-ups and its cost" {
  new_project
  rmdir tickets
  fake_github
  agent <<<'implement:1) save Makefile all: && report "{\"status\": \"done\", \"followups\": [{\"title\": \"More\"}]}" ;;'
  setting AGENT_LAND=pr AGENT_IDLE_SLEEP=1
  api POST issues '{"title": "Add a Makefile", "labels": ["ready-for-agent"]}'
  mk agent-run
  has "$(api GET issues/1/comments '' 'it.at(-1).body')" "/pull/2"
  body=$(api GET pulls/2 '' it.body)
  has "$body" "Closes #1"
  has "$body" $'A person must approve this**, because of:\n\n- Makefile'

  api PUT pulls/2/merge '{}'
  has "$(mk agent-run)" "1  Add a Makefile"
  has "$(api GET issues/1/comments '' 'it[0].body')" "**Merged** in"
  same "$(labels)" ready-for-agent
  same "$(api GET issues '' 'it.map(({ title, labels }) => [title, labels.map(({ name }) => name).sort()])')" More,agent-produced,needs-triage
  same "$(passes) $(git branch --list 'agent/*')" "implement:1 review:1 "
}

@test "a reply to the hold on finished work is given to an agent" {
  new_project
  rmdir tickets
  fake_github
  agent <<<'implement:1) save Makefile all: ;; repair:1) rm Makefile && save 1.txt plain ;;'
  api POST issues '{"title": "Work", "labels": ["ready-for-agent"]}'
  mk agent-run
  api POST issues/1/comments '{"body": "@agent do without the Makefile"}'
  mk agent-run
  same "$(landed) $(passes)" "1 implement:1 review:1 repair:1 review:1"
}

@test "a progress comment that met an outage is written later, and tells of a takeover" {
  new_project
  rmdir tickets
  fake_github
  api POST issues '{"title": "Work", "labels": ["ready-for-agent"]}'
  in_background start.ts FOREGROUND=1 AGENT_LAND=pr AGENT_SELF_MERGE=never AGENT_IDLE_SLEEP=1
  says() { has "$(api_json GET issues/1/comments)" "$1"; }
  eventually says "it waits for a person"
  api POST /_/faults '{"match": "PATCH .*/comments/", "status": 503}'
  api POST issues/2/labels '{"labels": ["human-takeover"]}'
  eventually grep -q "progress note was not written" "$SYNC/out"
  api DELETE /_/faults
  eventually says "a person has taken over"
  has "$(api GET issues/1/comments '' 'it[0].body')" "a person has taken over"
}

@test "the launcher takes up a newly labelled issue, idles on 304s, and is paused from the status issue" {
  new_project
  rmdir tickets
  fake_github
  api POST issues '{"title": "Status", "labels": ["agent-paused"]}'
  api POST issues '{"title": "Work"}'
  in_background start.ts FOREGROUND=1 AGENT_STATUS_ISSUE=1 AGENT_IDLE_SLEEP=1
  eventually grep -q paused "$SYNC/out"
  api POST issues/2/labels '{"labels": ["ready-for-agent"]}'
  idles() { same "$(api_json GET /_/requests | grep -o '"status":[0-9]*,"counted"' | tail -6 | grep -c 304)" 6; }
  eventually idles
  [ ! -e "$SYNC/passes" ]

  api DELETE issues/1/labels/agent-paused
  eventually grep -q "landed on main" "$SYNC/out"
  eventually idles
  mk agent-stop
  has "$(api GET issues/1/comments '' 'it[0].body')" "The launcher has stopped"
}
