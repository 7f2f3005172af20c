# shellcheck shell=bash disable=SC2154 # `run` sets $output
# What every runtime must do. Each test/runtime-<name>.bats sets $CLI and loads this, so that the five run side by side.

load support/project
load support/engines
load support/runtimes
load support/branch-settings

setup() { runtime_project bwrap; }
teardown() { leave_backend; }

lands() {
  model && use_runtime "$CLI"
  run -0 mk agent-run AGENT_RUNTIME_REVIEW="$CLI"
  has "$output" "sandbox: bwrap"
  same "$(landed)" 1
  same "$(git diff --name-only main^ main | xargs)" "1.txt tickets/1-work.md"
  same "$(requests "JSON.stringify(r.headers).includes('$KEY')")" true
  same "$(grep -cF 'searched as 1000 and found []' "$MODEL_LOG")" 2
  [ "$CLI" != claude ] || same "$(requests 'r.headers["x-api-key"] + " " + r.headers["user-agent"].split("/")[0]')" "$KEY claude-cli"
  recorded_what_was_served

  has "$(logs -implement.log)" 'bash work.sh'
  has "$(logs -implement.log)" $'\n  searched as 1000'
  has "$(logs -implement.log)" $'\nAll done.'
  lacks "$(logs -implement.log)" '"type":'
  has "$(logs -implement.jsonl)" '"type":'
  # Redaction would hide a key that had come back out.
  for text in "$KEY" '[redacted]'; do
    lacks "$output" "$text"
    same "$(grep -rlF -D skip "$text" "$PROJECT" "$HOME")" ""
  done
}

gets_capabilities() {
  local examples=$KIT/templates/capabilities call='"args": {}, "tool"'
  case $CLI in
    claude) call+=': "mcp__todos__list_todos"' ;;
    codex) call='"tool": "exec", "input": "text(await tools.mcp__todos__list_todos({}))"' ;;
    gemini) call+=': "mcp_todos_list_todos"' ;;
    copilot) call+=': "todos-list_todos"' ;;
    opencode) call+=': "todos_list_todos"' ;;
  esac
  write_branch_settings
  echo 'Indent with seven spaces. TODO: ask why' >AGENTS.md
  commit
  setting "AGENT_MCP=$examples/todo-server" "AGENT_SKILLS=$examples/changelog-entry" "AGENT_HOOKS=$examples/fix-markdown.sh"
  model FAKE_SCRIPT="[{$call}, {\"shell\": \"printf 'Notes ' >notes.md\"}, {\"shell\": \"bash work.sh\"}, {\"text\": \"Done.\"}]"
  use_runtime "$CLI"

  run -0 mk agent-run
  same "$(git diff --name-only main^ main | xargs)" "1.txt notes.md tickets/1-work.md"
  same "$(grep -ho 'FROM-THE-BRANCH [a-z]*' "$SYNC"/req-*)" ""
  grep -q 'Indent with seven spaces' "$SYNC/req-1.json"
  grep -q 'How to word a changelog entry' "$SYNC/req-1.json"
  has "$(grep '"results":1' "$MODEL_LOG")" 'AGENTS.md:1:Indent'
  grep -q 'Fixed Markdown lint in notes.md' "$SYNC"/req-*
  same "$(git show main:notes.md)" Notes
}

# The project allows no repair, so the ticket lands only if no trouble has cost it an attempt.
rides_out_trouble() {
  # shellcheck disable=SC2016 # the sandbox expands it
  echo 'git commit --allow-empty -m "Early-$RANDOM$RANDOM"' >early.sh
  commit
  model FAKE_FAIL='{"status": 401}' && use_runtime "$CLI"
  run -1 kit_script run.ts
  has "$output" "refused $CLI with status 401 (fake 401); check $ACCOUNT"

  rm "$MODEL_LOG"
  model FAKE_SCRIPT='[{"shell": "bash early.sh"}, {"shell": "bash work.sh"}, {"text": "Done."}]' FAKE_FAIL='[
    {"status": 429, "headers": {"retry-after": "3"}, "times": 1},
    {"status": 500, "times": 2},
    {"cut": true, "after": 1, "times": 1}]'
  use_runtime "$CLI"
  run -0 mk agent-run
  same "$(landed) $(grep -c '"served":false' "$MODEL_LOG")" "1 4"
  has "$output" "$ACCOUNT has reached a usage limit"
  same "$(requests r.at | awk '{ print ($2 - $1 >= 3000) }')" 1
  has "$output" "the provider of $ACCOUNT is failing (status 500"

  # Each commit that the model heard of is on main, and the first was made before the cut.
  has "$(grep '"served":false' "$MODEL_LOG")" Early-
  same "$(git log --format=%s main | grep '^Early-' | sort)" "$(grep -oE 'Early-[0-9]+' "$MODEL_LOG" | sort -u)"
  # No refusal is metered. The cut reply is, by an estimate.
  local spends served
  spends=$(grep '"type":"spend"' .git/nightcrew/journal.jsonl) served=$(grep -c '"served":true' "$MODEL_LOG")
  same "$(grep -c . <<<"$spends") $(grep -c '"estimated":true' <<<"$spends")" "$((served + 1)) 1"
  same "$(grep -cF '{"input":100,"cacheRead":40,"cacheWrite":0,"output":20}' <<<"$spends")" "$served"
}

check() { bats_test_function --description "$2" -- "$1"; }
check lands "promise 3: $CLI lands a ticket, never sees the key, and is metered and logged"
check gets_capabilities "promise 4: $CLI gets the host's MCP server, skill and hook, and none of the branch's"
check rides_out_trouble "$CLI: a 401 stops the run, a 429, a 500 and a cut stream are waited out, and none costs an attempt or a commit"
