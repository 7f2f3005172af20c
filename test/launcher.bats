#!/usr/bin/env bats
# agent-run, agent-start and agent-stop.
# shellcheck disable=SC2016 # the scripted agent expands these

load support/project

setup() { new_project; }
teardown() { stop_launcher; }

@test "a dependant starts once its blocker has landed, and sees its work" {
  ticket 1 "blocked_by: [2]"
  ticket 2
  agent <<<'implement:1) save 1.txt "after $(cat 2.txt)" ;;'
  run -0 mk agent-run
  same "$(landed)" "2 1"
  same "$(cat 1.txt)" "after implement"
}

@test "N= works only the tickets that it names, and one that cannot finish exits 2" {
  ticket 1 && ticket 2 && ticket 3 && ticket 4 "blocked_by: [2]"
  mk agent-run N="1 #3" AGENT_CONCURRENCY=1
  same "$(landed)" "1 3"
  run -2 kit_script run.ts N=4
  has "$output" "waits for 2"
  run -1 kit_script run.ts N=99
  has "$output" "there is no ticket 99"
  same "$(landed)" "1 3"
}

@test "a dry run changes neither the base nor a ticket, and a real run then lands its work for free" {
  ticket 1 && ticket 2 && commit
  agent <<'SH'
  implement:1) save 1.txt ok && report '{"status": "done", "followups": [{"title": "More"}]}' ;;
  implement:2) report '{"status": "blocked", "summary": "Which?"}' ;;
SH
  before=$(git rev-parse main)
  run -0 mk agent-run DRY_RUN=1 AGENT_CONCURRENCY=1
  has "$output" "a real run would land it"
  has "$output" "a real run would hold it"
  same "$(git rev-parse main)" "$before"
  same "$(git status --porcelain)" ""

  mk agent-run
  same "$(landed)" 1
  same "$(queue_field 2 state)" held
  same "$(passes)" "implement:1 review:1 implement:2"
}

@test "no more agents run than AGENT_CONCURRENCY, and a ticket that waits to land holds no slot" {
  ticket 1 && ticket 2
  setting AGENT_CONCURRENCY=1 "GATE_TEST=test ! -f 1.txt || for i in \$(seq 600); do grep -q review:2 $SYNC/passes && exit; sleep 0.05; done && test ! -f 1.txt"
  run -0 mk agent-run
  same "$(passes)" "implement:1 review:1 implement:2 review:2"
  same "$(landed)" "1 2"
}

@test "agent-start takes up a new ticket file, refuses a second launcher, and agent-stop ends it" {
  run -0 mk agent-start
  has "$output" "The launcher is running"
  ticket 1
  eventually grep -q "status: done" tickets/1-work.md
  same "$(landed)" 1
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

@test "a ticket that is unqueued while it is worked stops its agent, lands nothing and keeps its branch" {
  ticket 1
  agent <<<'implement:1) save 1.txt half && echo $$ >"$SYNC/agent" && wait_for never ;;'
  in_background run.ts
  eventually test -s "$SYNC/agent"
  printf -- '---\ntitle: Ticket 1\nstatus: wontfix\n---\nDo the work of ticket 1.\n' >tickets/1-work.md
  wait "$PID"
  is_gone "$(cat "$SYNC/agent")"
  same "$(landed)" ""
  same "$(git show agent/1:1.txt)" half
  has "$(cat tickets/1-work.md)" wontfix
}

@test "a ticket that is closed while it is gated does not land" {
  ticket 1
  setting "GATE_TEST=test ! -f 1.txt || { touch $SYNC/gating; until test -f $SYNC/go; do sleep 0.05; done; }"
  in_background run.ts
  eventually test -f "$SYNC/gating"
  rm tickets/1-work.md && touch "$SYNC/go"
  wait "$PID"
  same "$(landed)" ""
  git rev-parse -q --verify agent/1
}

@test "an approval does not cover later commits or a reworded ticket" {
  ticket 1 && ticket 2
  mk agent-run DRY_RUN=1 AGENT_CONCURRENCY=1
  git update-ref refs/heads/agent/1 "$(git commit-tree -p agent/1 -m More 'agent/1^{tree}')"
  echo "And do more." >>tickets/2-work.md
  : >"$SYNC/passes"
  mk agent-run
  same "$(sort "$SYNC/passes" | xargs)" "review:1 review:2"
}

@test "a new ticket that reuses an unlanded id inherits neither its work nor its approval" {
  ticket 1
  agent <<<'implement:1) grep -q Another "$SYNC/prompt-implement-1" && save new.txt ok || save old.txt ok ;;'
  mk agent-run DRY_RUN=1
  rm tickets/1-work.md && printf '# Another\n\nStatus: ready-for-agent\n' >tickets/1-other.md
  mk agent-run
  same "$(git ls-files '*.txt' | xargs)" "hello.txt new.txt"
  has "$(git branch --list 'agent/1-*')" agent/1-
}

@test "a landing that the user has undone is not redone behind their back" {
  ticket 1 && commit
  mk agent-run
  git reset -q --hard HEAD^
  run -0 mk agent-run
  has "$output" "the base was reset or rebased since"
  same "$(landed)" ""
  mk agent-requeue N=1 && mk agent-run
  same "$(landed)" 1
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

@test "the report gives what landed, what is red, what needs a person, each next command and the changelog" {
  ticket 1 && ticket 2 && ticket 3 && ticket 4 "blocked_by: [3]"
  agent <<'SH'
  implement:1) save 1.txt ok && report '{"status": "done", "changelog": ["One works."]}' ;;
  implement:2) save 2.txt BAD ;;
  implement:3) save Makefile all: ;;
SH
  mk agent-run N="1 3"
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

@test "promise 7: a ticket that keeps ending in an error is held" {
  ticket 1
  git branch agent/1/mine
  for _ in 1 2 3 4 5; do run -1 kit_script run.ts; done
  run -0 kit_script run.ts
  has "$(queue_field 1 reason)" "5 tries in a row ended in an error: git will not set agent/1"
  git branch -D agent/1/mine
  mk agent-requeue N=1
  mk agent-run
  same "$(landed)" 1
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

@test "promise 5: work on a branch that the user checks out meanwhile is collected later, and not paid for again" {
  ticket 1
  agent <<<'implement:1) reached working; wait_for go; save 1.txt ok ;;'
  in_background run.ts
  eventually test -f "$SYNC/working"
  git switch -q agent/1 && touch "$SYNC/go"
  wait "$PID"
  has "$(cat "$SYNC/out")" "you have agent/1 checked out"
  same "$(git rev-parse HEAD)" "$(git rev-parse main)"

  git switch -q main
  mk agent-run
  same "$(landed) $(passes)" "1 implement:1 review:1"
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
