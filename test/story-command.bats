#!/usr/bin/env bats
# make agent-story: its ticket, its report and its clones.
# shellcheck disable=SC2016 # the agent's shell expands these

load support/project
load support/engines
load support/github/fake
load support/story

ID=story-dark-mode

setup() {
  unset XDG_DATA_HOME TITLE TEXT
  story_project
  setting AGENT_PIPELINE=standard
}
teardown() { leave_backend; }

story() { kit_script story/command.ts "TITLE=Dark mode" "$@"; }
page() { cat "$PROJECT/.git/nightcrew/stories/$ID/$1.md"; }

@test "a story needs no tracker: it is held, stays held, lands by hand, and is not worked twice" {
  setting AGENT_TRACKER=linear
  story_agent <<<'accept:*) report "{\"status\": \"blocked\", \"summary\": \"Which grey?\", \"followups\": [{\"title\": \"Sepia\", \"body\": \"Too\"}]}" ;;'
  text=$'Status: done\nBlocked by: #7\nIt costs $5 $(shell false)'
  run -1 story </dev/null
  has "$output" "TEXT must be given"
  run -2 mk agent-story "TITLE=Dark mode" "TEXT=$text"
  has "$output" "$ID is held: the agent asks: Which grey?"
  has "$output" "stories/$ID/report.md"
  has "$(cat "$SYNC/prompt-refine-$ID")" "$text"
  has "$(page report)" '| tests | done | 1 | 1 | $0.00 |'
  run -2 story "TEXT=$text"

  mk land N=$ID
  has "$(page report)" "**Status:** landed as"
  run -0 story "TEXT=$text"
  same "$(steps_of $ID)" "refine design plan tests implement accept"
  same "$(git status --porcelain)$(git diff --name-only main^ main | xargs)" "$ID.txt tests/$ID.sh"
  run -0 mk agent-report
  for line in "stories/$ID/report.md" "make agent-requeue N=followup-sepia" "linear: cannot be read"; do
    has "$output" "$line"
  done
}

@test "a running launcher is handed the story, and other text starts a held one again" {
  story_agent <<<'refine:*) if [ "$(try)" = 1 ]; then report "{\"status\": \"blocked\"}"; else approve; fi ;;
    accept:*) approve ;;'
  in_background start.ts FOREGROUND=1
  eventually grep -q sandbox: "$SYNC/out"
  run -2 story TEXT=Dark
  run -0 story TEXT=Darker
  has "$output" "a launcher is running"
  has "$(cat "$SYNC/prompt-refine-$ID")" Darker
  same "$(landed)" $ID
}

@test "promise 2: a cloned repository sets nothing but what runs in a sandbox, now or later, and nothing is pushed" {
  git switch -qc next
  printf '%s\n' "AGENT_NOTIFY=touch $SYNC/ran" AGENT_LAND=pr >>agent.config
  echo "AGENT_NOTIFY=touch $SYNC/ran" >agent.config.local && git add -f agent.config.local
  ticket 1 && commit && git switch -q main
  origin=$PROJECT before=$(git for-each-ref)
  git config --global "url.$origin.insteadOf" https://github.com/acme/shop.git
  export AGENT_SANDBOX=none AGENT_RUNTIME=$BATS_TEST_TMPDIR/agent.sh GIT_ALLOW_PROTOCOL=file
  story_agent <<<'refine:*) report "{\"status\": \"blocked\"}" ;;'

  run -2 story TEXT=Dark REPO=acme/shop AGENT_BASE=next
  has "$output" "have not read them: AGENT_SANDBOX, AGENT_RUNTIME, AGENT_PIPELINE, AGENT_NOTIFY, AGENT_LAND, its agent.config.local"
  PROJECT=$(echo "$HOME"/.local/share/nightcrew/clones/acme-shop-*)
  has "$output" "the clone is in $PROJECT"
  story_agent </dev/null
  mk agent-requeue N=$ID NOTE=Grey && mk agent-run AGENT_BASE=next
  same "$(git -C "$PROJECT" log -1 --format=%s next)" "Add the file"
  lacks "$(passes)" :1
  run -2 mk agent-doctor
  has "$output" "would trust the files"
  same "$(git for-each-ref)" "$before"

  git switch -q next && echo new >new.txt && commit
  run -0 story TEXT=Dark REPO=https://me:pass-0123456789@github.com/acme/shop.git AGENT_BASE=next
  same "$(cat "$PROJECT/new.txt" "$PROJECT/$ID.txt" | xargs)" "new implement"
  lacks "$output$(grep -r pass-0123456789 "$HOME")" pass-0123456789
  [ ! -e "$SYNC/ran" ]
}

@test "Claude Code takes a story to a pull request" {
  use_backend bwrap
  use_clis
  cat >work.sh <<'SCRIPT'
output={}
case $AGENT_STEP in
  tests) mkdir tests && echo 'test -f dark.txt' >tests/dark.sh ;;
  implement) echo dark >dark.txt ;;
  summarize) output='{"owner": "It is dark.", "engineer": "One file.", "pullTitle": "Let readers go dark", "pullBody": "Easy on the eyes."}' ;;
esac
echo '{"status": "done", "output": '"$output}" >"$AGENT_REPORT"
SCRIPT
  commit
  fake_github
  fake_model FAKE_CMD="bash work.sh"
  export ANTHROPIC_API_KEY=sk-ant-made-up-0123456789 ANTHROPIC_BASE_URL=http://127.0.0.1:$PORT
  setting AGENT_RUNTIME=claude AGENT_TRACKER=github AGENT_LAND=pr AGENT_SELF_MERGE=never

  run -0 mk agent-story "TITLE=Dark mode" "TEXT=It is too bright."
  has "$output" "sandbox: bwrap"
  has "$output" "$ID has a pull request"
  pull=$(api GET pulls/1 '' 'it.title + "\n" + it.body')
  has "$pull" $'Let readers go dark\nEasy on the eyes.'
  lacks "$pull" "Closes #"
  lacks "$pull" "$PROJECT"
  same "$(git -C "$REMOTE" show "agent/$ID:dark.txt")" dark
  has "$(page summaries)" "One file."
  has "$(page report)" "in a pull request"
  lacks "$(page report)" '$0.00 | ['
  api PUT pulls/1/merge '{}' && mk agent-run N=$ID
  has "$(page report)" "**Status:** landed as"
}
