#!/usr/bin/env bats
# The story pipeline, end to end. Stories that do not depend on each other share a run.
# shellcheck disable=SC2016 # the agent's shell expands these

load support/project
load support/story

BEGIN="refine design plan tests implement"

setup() { story_project; }
teardown() { stop_launcher; }

@test "a story goes through every step, each is handed the notes so far, and only its work lands" {
  setting AGENT_PIPELINE=standard AGENT_MODEL_DESIGN=deep
  story_agent <<<'design:*) echo "$AGENT_MODEL" >"$SYNC/model"; save stray.txt x; report "{\"status\": \"done\", \"summary\": \"Use {{plan}}.\"}" ;;'
  ticket 1 "labels: ['pipeline:story']" && ticket 2 "labels: ['pipeline:storey']"
  mk agent-run
  same "$(steps_of 1)" "$BEGIN accept review summarize"
  same "$(cat "$SYNC/model")" deep
  has "$(queue_field 2 reason)" "there is no pipeline storey (did you mean story?)"

  same "$(git diff --name-only main^ main | xargs)" "1.txt tests/1.sh"
  same "$(git log -1 --format=%s main)" "Add the file"
  lacks "$(git log -1 --format=%b main)" "Fixes #99"
  for notes in $'1. It exists\n2. It is short' "Use {{plan}}." "Write it, then stop." "- tests/1.sh" "the gate story fails"; do
    has "$(cat "$SYNC/prompt-implement-1")" "$notes"
  done
  lacks "$(cat "$SYNC/prompt-implement-1")" "cut short"
  has "$(cat "$SYNC/prompt-summarize-1")" "criterion 2 (It is short) is met"
}

@test "each loop goes back and then passes: idle tests, red gates, an invalid verdict, an unmet criterion and a review" {
  story_agent <<'ARMS'
  tests:1) if [ "$(try)" = 1 ]; then save tests/1.sh true; else save tests/1.sh "test -f 1.txt"; fi ;;
  implement:1) save 1.txt BAD ;;
  accept:1) case $(try) in
      1) report '{"status": "done", "output": {"criteria": [{"number": 1, "met": true}]}}' ;;
      2) cp "$SYNC/prompt-accept-1" "$SYNC/after-invalid"; judge true false ;;
      *) judge true true ;;
    esac ;;
  repair:1) cp "$SYNC/prompt-repair-1" "$SYNC/repair-$(try)"; save 1.txt "repair $(try)" ;;
  review:1) if [ "$(try)" = 2 ]; then approve; else report '{"status": "changes", "issues": ["Name it"], "output": {"minor": ["A comma"]}}'; fi ;;
ARMS
  ticket 1 && mk agent-run
  same "$(steps_of 1)" "refine design plan tests tests implement repair accept accept repair accept review repair accept review summarize"
  same "$(landed)" 1
  has "$(cat "$SYNC/prompt-tests-1")" "the tests prove nothing"
  has "$(cat "$SYNC/repair-1")" "1.txt:BAD"
  has "$(cat "$SYNC/after-invalid")" "must judge each of the criteria 1 to 2"
  has "$(cat "$SYNC/repair-2")" "criterion 2 (It is short) is not met: wc says 9"
  has "$(cat "$SYNC/prompt-review-1")" $'- Must be fixed: Name it\n- Minor: A comma'
}

@test "promise 7: each cap holds its story, and says what is still unmet" {
  story_agent <<'ARMS'
  tests:1) save tests/1.sh "true $(try)" ;;
  implement:2 | repair:2) save 2.txt "BAD $(try)" ;;
  accept:3) judge false true ;;
  review:4) report '{"status": "changes", "issues": ["Name it"]}' ;;
  accept:5) report '{"status": "fine"}' ;;
ARMS
  for id in 1 2 3 4 5; do ticket $id; done
  run -0 mk agent-run
  count() { grep -cx "$1" "$SYNC/passes"; }
  same "$(count tests:1) $(count repair:2) $(count accept:3) $(count review:4) $(count accept:5) $(landed)" "3 9 5 5 3 "
  has "$output" "[1] held: its tests were sent back 3 times: the gates pass with these tests and no implementation"
  has "$output" "[2] held: out of implement rounds after 10; test is still red"
  has "$output" "[3] held: out of acceptance rounds after 5; still unmet: criterion 1 (It exists) is not met"
  has "$output" "[4] held: out of review rounds after 5; still unmet: Name it"
  has "$output" "[5] held: 3 passes, the last to accept, gave no valid verdict"
  run -2 kit_script run.ts N=3

  story_agent </dev/null
  mk agent-requeue N=3 && mk agent-run N=3
  same "$(landed)" 3
}

@test "promise 4: tests that a writer deletes or loosens are put back, and only their author can correct them" {
  story_agent <<'ARMS'
  implement:1) git rm -q tests/1.sh && save other.txt work ;;
  implement:2) save tests/2.sh true && save 2.md work && report '{"status": "done", "output": {"wrongTest": "It is 2.md"}}' ;;
  tests:2) if [ "$(try)" = 1 ]; then save tests/2.sh "test -f 2.txt"; else save tests/2.sh "test -f 2.md"; fi ;;
ARMS
  ticket 1 && ticket 2 && mk agent-run
  same "$(steps_of 1)" "$BEGIN repair accept review summarize"
  has "$(cat "$SYNC/prompt-repair-1")" $'they were put back:\n```\n- tests/1.sh'
  same "$(git show main:tests/1.sh)" "test -f 1.txt"

  same "$(steps_of 2)" "$BEGIN tests accept review summarize"
  has "$(cat "$SYNC/prompt-tests-2")" "the implementer says: It is 2.md"
  same "$(git show main:tests/2.sh)" "test -f 2.md"
}

@test "a lint error is no failing test, and a test that the base renames stays locked" {
  echo "GATE_LINT=! git grep UGLY -- tests" >>agent.config
  mkdir tests && seq 20 | sed 's/^/# /' >tests/old.sh && commit
  story_agent <<'ARMS'
  tests:1) if [ "$(try)" = 1 ]; then save tests/old.sh "$(cat tests/old.sh) UGLY"; else
      save tests/old.sh "$(sed 's/ UGLY//' tests/old.sh; echo test -f 1.txt)"
    fi ;;
  implement:1) save hello.txt mine && (cd "$SYNC/../project" && git mv tests/old.sh tests/new.sh && echo theirs >hello.txt && git commit -qam Rename) ;;
  resolve:1) git merge main; echo both >hello.txt; save tests/new.sh true ;;
ARMS
  ticket 1 && mk agent-run
  has "$(cat "$SYNC/prompt-tests-1")" "the gate lint fails"
  has "$(git show main:tests/new.sh)" "test -f 1.txt"
  has "$(cat "$SYNC/prompt-repair-1")" $'they were put back:\n```\n- tests/new.sh'
}

@test "promise 6: a story that is killed carries on at its step, and keeps a person's edit to its tests" {
  story_agent <<'ARMS'
  plan:1) [ "$(try)" = 2 ] || { reached plan; wait_for never; }; approve ;;
  summarize:1) [ "$(try)" = 2 ] || { reached summarize; wait_for never; }; approve ;;
ARMS
  ticket 1
  for step in plan summarize; do
    in_background run.ts
    eventually test -e "$SYNC/$step"
    kill -9 "$PID" && eventually is_gone "$PID"
  done
  git worktree add -q ../mine agent/1 && echo "test -s 1.txt" >../mine/tests/1.sh
  git -C ../mine commit -qam Stricter && git worktree remove ../mine
  mk agent-run
  same "$(steps_of 1)" "refine design plan plan tests implement accept review summarize accept review summarize"
  same "$(git show main:tests/1.sh) $(git log -1 --format=%s main)" "test -s 1.txt Ticket 1"
}

@test "tests that are red only because the base is prove nothing, and a stopped writer costs a person no edit" {
  story_agent <<'ARMS'
  plan:1) reached plan; wait_for broken; approve ;;
  tests:1) if [ "$(try)" = 1 ]; then save tests/1.sh true; else save tests/1.sh "test -f 1.txt"; fi ;;
  implement:1) [ "$(try)" = 2 ] || { save 1.txt work; reached implement; wait_for never; } ;;
ARMS
  ticket 1 && in_background run.ts
  eventually test -e "$SYNC/plan"
  echo BAD >bad.txt && git add bad.txt && git commit -qm Break && touch "$SYNC/broken"
  wait "$PID" || true
  same "$(steps_of 1)" "refine design plan tests"

  git rm -q bad.txt && git commit -qm Mend && in_background run.ts
  eventually test -e "$SYNC/implement"
  kill "$PID" && eventually is_gone "$PID"
  git worktree add -q ../mine agent/1 && echo "test -s 1.txt" >../mine/tests/1.sh
  git -C ../mine commit -qam Stricter && git worktree remove ../mine
  mk agent-run
  same "$(steps_of 1)" "refine design plan tests tests implement implement accept review summarize"
  same "$(git show main:tests/1.sh)" "test -s 1.txt"
}

@test "a review by hand does not stand in for the verdict, and the spend cap covers the summary" {
  story_agent <<'ARMS'
  accept:1) if [ "$(try)" = 1 ]; then report '{"status": "blocked", "summary": "How?"}'; else
      echo '{"v": 1, "at": "2020-01-01T00:00:00Z", "type": "spend", "ticket": "1", "usd": 9}' >>"$SYNC/../project/.git/nightcrew/journal.jsonl"
      judge true true
    fi ;;
ARMS
  ticket 1 && mk agent-run && mk agent-review N=1 && mk agent-requeue N=1
  has "$(mk agent-run AGENT_MAX_TICKET_USD=5)" 'its spend of $9.00 has reached'
  same "$(steps_of 1)" "$BEGIN accept review accept"
}
