#!/usr/bin/env bats
# GitHub issues as the queue, from the labels to a local landing.

load support/project
load support/engines
load support/github/fake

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
