#!/usr/bin/env bats
# agent-run, agent-start and agent-stop.
# shellcheck disable=SC2016 # the scripted agent expands these

load support/project

setup() { new_project; }
teardown() { stop_launcher; }

@test "a dry run changes neither the base nor a ticket, and a real run lands its work for free unless branch or ticket has changed" {
  ticket 1 && ticket 2 && ticket 3 && ticket 4 && commit
  ticket 5
  agent <<'SH'
  implement:1) save 1.txt ok && report '{"status": "done", "followups": [{"title": "More"}]}' ;;
  implement:2) report '{"status": "blocked", "summary": "Which?"}' ;;
  implement:5) grep -q Another "$SYNC/prompt-implement-5" && save new.txt ok || save old.txt ok ;;
SH
  before=$(git rev-parse main && cat tickets/*)
  run -0 mk agent-run DRY_RUN=1
  has "$output" "a real run would land it"
  has "$output" "a real run would hold it"
  same "$(git rev-parse main && cat tickets/*)" "$before"
  same "$(git status --porcelain)" "?? tickets/5-work.md"
  same "$(grep ':[12]$' "$SYNC/passes" | sort | xargs)" "implement:1 implement:2 review:1"

  # An approval covers neither a later commit nor a new wording, and a new ticket with an old id inherits nothing.
  git update-ref refs/heads/agent/3 "$(git commit-tree -p agent/3 -m More 'agent/3^{tree}')"
  echo "And do more." >>tickets/4-work.md
  rm tickets/5-work.md && printf '# Another\n\nStatus: ready-for-agent\n' >tickets/5-other.md
  : >"$SYNC/passes"
  mk agent-run
  same "$(sort "$SYNC/passes" | xargs)" "implement:5 review:3 review:4 review:5"
  same "$(landed | xargs -n 1 | sort | xargs)" "1 3 4 5"
  same "$(git ls-files '*.txt' | xargs)" "1.txt 3.txt 4.txt hello.txt new.txt"
  has "$(git branch --list 'agent/5-*')" agent/5-
  same "$(queue_field 2 state)" held
}

@test "no more agents run than AGENT_CONCURRENCY, and a ticket that waits to land holds no slot" {
  ticket 1 && ticket 2
  setting AGENT_CONCURRENCY=1 "GATE_TEST=test ! -f 1.txt || for i in \$(seq 600); do grep -q review:2 $SYNC/passes && exit; sleep 0.05; done && test ! -f 1.txt"
  run -0 mk agent-run
  same "$(passes)" "implement:1 review:1 implement:2 review:2"
  same "$(landed)" "1 2"
}

@test "agent-start takes up a new ticket file and then its dependant, refuses a second launcher, and agent-stop ends it" {
  agent <<<'implement:1) save 1.txt "after $(cat 2.txt)" ;;'
  ticket 1 "blocked_by: [2]"
  run -0 mk agent-start
  has "$output" "The launcher is running"
  ticket 2
  eventually grep -q "status: done" tickets/1-work.md
  same "$(landed)" "2 1"
  same "$(cat 1.txt)" "after implement"
  for target in agent-start agent-run; do
    run ! mk "$target"
    has "$output" "a launcher is already working this repository"
  done

  echo "not a setting" >>agent.config
  has "$(mk agent-stop)" "has stopped"
  has "$(mk agent-stop)" "No launcher is running"
}

@test "agent-stop never signals a stranger that has the process id in a stale lock" {
  sleep 60 3>&- &
  PID=$!
  mkdir -p .git/nightcrew/locks && touch ".git/nightcrew/locks/launcher@$PID-abcdef"
  has "$(mk agent-stop)" "No launcher is running"
  kill -0 "$PID"
}

@test "bad input gets one line before any agent starts" {
  ticket 1
  refused() {
    run -1 --separate-stderr kit_script run.ts "${@:2}"
    # shellcheck disable=SC2154 # bats sets it
    has "$(grep -v '^[0-9:]* ' <<<"$stderr")" "$1"
    same "$(grep -cv '^[0-9:]* ' <<<"$stderr")" 1
  }
  refused "(from claude setup-token) or ANTHROPIC_API_KEY" AGENT_RUNTIME=claude
  refused "there is no runtime cluade (did you mean claude?)" AGENT_RUNTIME=cluade
  refused "AGENT_RULES names rules.md" AGENT_RULES=rules.md
  refused "the base branch trunk does not exist" AGENT_BASE=trunk
  refused "AGENT_ENV cannot pass GH_TOKEN" AGENT_ENV=GH_TOKEN
  setting GATE_TEST=
  refused "there are no gates"
  [ ! -e "$SYNC/passes" ]
}

@test "N= works only the tickets that it names, and the report gives what landed, is red or needs a person, and what to run" {
  ticket 1 && ticket 2 && ticket 3 && ticket 4 "blocked_by: [3]"
  agent <<'SH'
  implement:1) save 1.txt ok && report '{"status": "done", "changelog": ["One works."]}' ;;
  implement:2) save 2.txt BAD ;;
  implement:3) save Makefile all: ;;
SH
  mk agent-run N="1 #3"
  run -2 kit_script run.ts N=4
  has "$output" "waits for 3"
  run -1 kit_script run.ts N=99
  has "$output" "there is no ticket 99"
  same "$(landed) $(sort "$SYNC/passes" | xargs)" "1 implement:1 implement:3 review:1 review:3"

  mk agent-implement N=2
  run ! mk land N=2
  run -0 mk agent-report
  has "$output" $'Landed (nothing was pushed)\n  1  Ticket 1'
  has "$output" $'Red\n  2  Ticket 2\n      test failed: exit code 1'
  has "$output" '$ make agent-run N=2'
  has "$output" $'Needs you\n  3  Ticket 3'
  has "$output" '$ make land N=3'
  has "$output" 'waits for 3, which is held (make land N=3)'
  has "$output" $'Changelog\n  - One works.'
  same "$(mk agent-report JSON=1 | node -p 'JSON.parse(fs.readFileSync(0)).landed[0].commit')" "$(git rev-parse main)"
}

@test "promise 7: a ticket that keeps ending in an error is held until it is requeued, as is one whose landing the user undid" {
  ticket 1 && ticket 2 && commit
  git branch agent/1/mine
  run -1 kit_script run.ts
  same "$(landed)" 2
  git reset -q --hard HEAD^
  for _ in 2 3 4 5; do run -1 kit_script run.ts; done
  run -0 kit_script run.ts
  has "$output" "held: 5 tries in a row ended in an error: git will not set agent/1"
  has "$output" "the base was reset or rebased since"
  same "$(landed)" ""

  git branch -D agent/1/mine
  mk agent-requeue N=1
  mk agent-requeue N=2
  mk agent-run
  same "$(landed | xargs -n 1 | sort | xargs)" "1 2"
}

@test "the report and the status say when the launcher has old settings, and why it ended by itself" {
  agent <<<'implement:*) exit 3 ;;'
  in_background start.ts FOREGROUND=1
  eventually grep -q '"run"' .git/nightcrew/journal.jsonl
  lacks "$(mk agent-report)" launcher
  setting GATE_MORE=true
  has "$(mk agent-report)" "settings that you have since changed"

  ticket 1 && ticket 2 && ticket 3
  eventually is_gone "$PID"
  has "$(mk agent-report)" "it ended by itself: 3 agents in a row died"
  has "$(mk agent-status)" "it ended by itself: 3 agents in a row died"
  mk agent-run
  lacks "$(mk agent-report)" launcher
}

@test "promise 5: a ticket that the user unqueues, closes or checks out meanwhile does not land, and its work is kept" {
  ticket 1 && ticket 2 && ticket 3
  setting "GATE_TEST=test ! -f 2.txt || { touch $SYNC/gating; until test -f $SYNC/go; do sleep 0.05; done; }"
  agent <<'SH'
  implement:1) save 1.txt half && echo $$ >"$SYNC/agent" && wait_for never ;;
  implement:3) reached working; wait_for go; save 3.txt ok ;;
SH
  in_background run.ts
  eventually test -s "$SYNC/agent"
  eventually test -f "$SYNC/gating"
  eventually test -f "$SYNC/working"
  printf -- '---\ntitle: Ticket 1\nstatus: wontfix\n---\nDo the work of ticket 1.\n' >tickets/1-work.md
  git switch -q agent/3
  rm tickets/2-work.md && touch "$SYNC/go"
  wait "$PID"
  same "$(landed)" ""
  is_gone "$(cat "$SYNC/agent")"
  same "$(git show agent/1:1.txt)" half
  has "$(cat tickets/1-work.md)" wontfix
  git rev-parse -q --verify agent/2
  has "$(cat "$SYNC/out")" "you have agent/3 checked out"
  same "$(git rev-parse HEAD)" "$(git rev-parse main)"

  # The work for the checked-out branch is collected now, and not paid for again.
  git switch -q main
  mk agent-run
  same "$(landed) $(grep :3 "$SYNC/passes" | xargs)" "3 implement:3 review:3"
}

@test "commits that come faster than the gates run do not keep agents from starting" {
  ticket 1
  setting "GATE_TEST=grep -qs implement $SYNC/passes || { cd $PROJECT && date +%N\$RANDOM >hello.txt && git commit -qm Again hello.txt; }"
  git config user.name User && git config user.email user@example.com
  in_background run.ts
  eventually grep -q implement "$SYNC/passes"
  wait "$PID"
  same "$(landed)" 1
}

@test "a launcher ends when its repository is deleted" {
  in_background start.ts FOREGROUND=1
  eventually grep -q '"run"' .git/nightcrew/journal.jsonl
  mv "$PROJECT" "$PROJECT-moved"
  eventually is_gone "$PID"
}
