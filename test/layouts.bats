#!/usr/bin/env bats
# A ticket's whole path in other tools' layouts, and the queue's lint.

load support/project

setup() {
  new_project
  agent <<'SH'
  implement:*) if [ -e "$SYNC/answered" ]; then
      save work.txt work && report '{"status": "done", "followups": [{"title": "Tidy up", "body": "Later"}]}'
    else report '{"status": "blocked", "summary": "Which colour?"}'; fi ;;
SH
}

# The ticket is held with a question, and lands once that is answered.
ask_then_land() {
  run -2 kit_script steps/implement.ts N="$1"
  has "$(cat "$2")" ready-for-human
  touch "$SYNC/answered"
  mk agent-requeue N="$1" NOTE=Green
  commit
  mk agent-run N="$1"
  has "$(cat "$SYNC"/prompt-implement-*)" Green
}

@test "a ticket in .scratch/ is held, requeued and landed, and its follow-up joins its feature" {
  cp -R "$KIT/test/fixtures/skills/.scratch" .
  file=.scratch/billing/issues/01-store-invoices.md
  ask_then_land billing-01 $file
  same "$(landed)" billing-01
  has "$(git diff main^ main -- $file)" $'-**Status:** ready-for-agent\n+**Status:** done'
  same "$(git status --porcelain)" "?? .scratch/billing/issues/04-tidy-up.md"
}

@test "a Backlog.md task is held, requeued and landed by its number, in the project's own statuses" {
  cp -R "$KIT/test/fixtures/backlog/backlog" .
  file="backlog/tasks/task-2 - Add-coupons.md"
  ask_then_land 2 "$file"
  same "$(landed)" TASK-2
  has "$(git diff main^ main -- "$file")" $'-status: To Do\n+status: Shipped'
  same "$(git status --porcelain)" '?? "backlog/tasks/task-5 - tidy-up.md"'
}

@test "LINT=1 lists its findings and exits 0, as text or JSON" {
  ticket 1 "blocked_by: [1, 99]" && ticket 2 "labels: [oops"
  run -0 mk agent-queue LINT=1
  has "$output" 'unknown-blocker  1  tickets/1-work.md: it waits for "99"'
  has "$output" "3 findings, 1 problem"
  kinds=$(mk agent-queue LINT=1 JSON=1 | node -p 'JSON.parse(fs.readFileSync(0)).findings.map(({ kind }) => kind).join()')
  same "$kinds" cycle,unknown-blocker,no-criteria
  has "$(mk agent-queue LINT=1 AGENT_PIPELINE=story)" "2 findings"
}
