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
  same "$(landed)" 1
  same "$(git diff --name-only main^ main | xargs)" "1.txt tickets/1-work.md"
  same "$(requests "JSON.stringify(r.headers).includes('$KEY')")" true
  same "$(grep -cF 'searched as 1000 and found []' "$MODEL_LOG")" 2
  recorded_what_was_served

  has "$(logs -implement.log)" 'bash work.sh'
  has "$(logs -implement.log)" $'\n  searched as 1000'
  has "$(logs -implement.log)" $'\nAll done.'
  lacks "$(logs -implement.log)" '"type":'
  has "$(logs -implement.jsonl)" '"type":'
  # Redaction would hide a key that had come back out.
  lacks "$output$(logs .log)$(logs .jsonl)" '[redacted]'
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

stops_at_a_bad_key() {
  model FAKE_FAIL='{"status": 401}' && use_runtime "$CLI"
  run -1 kit_script run.ts
  has "$output" "refused $CLI with status 401 (fake 401); check $ACCOUNT"
  same "$(queue_field 1 state)" ready
}

waits_for_a_reset() {
  model FAKE_FAIL='{"status": 429, "headers": {"retry-after": "3"}, "times": 1}' && use_runtime "$CLI"
  run -0 mk agent-run
  has "$output" "$ACCOUNT has reached a usage limit"
  same "$(landed)" 1
  same "$(requests r.at | awk '{ print ($2 - $1 >= 3000) }')" 1
  recorded_what_was_served
}

backs_off() {
  model FAKE_FAIL='{"status": 500, "times": 2}' && use_runtime "$CLI"
  run -0 mk agent-run
  has "$output" "the provider of $ACCOUNT is failing (status 500"
  same "$(landed)" 1
}

survives_a_cut() {
  local early='{"shell": "git commit -q --allow-empty -m Early"}'
  model FAKE_FAIL='{"cut": true, "after": 1, "times": 1}' FAKE_SCRIPT="[$early, {\"shell\": \"bash work.sh\"}, {\"text\": \"Done.\"}]"
  use_runtime "$CLI"
  run -0 mk agent-run
  same "$(landed) $(grep -c '"served":false' "$MODEL_LOG")" "1 1"
  same "$(git log --format=%s main | grep -c '^Early$')" "$(grep -c '"results":0' "$MODEL_LOG")"
}

check() { bats_test_function --description "$2" -- "$1"; }
check lands "promise 3: $CLI lands a ticket, never sees the key, and is metered and logged"
check gets_capabilities "promise 4: $CLI gets the host's MCP server, skill and hook, and none of the branch's"
check stops_at_a_bad_key "$CLI: a 401 stops the run with the fix, and costs no attempt"
check waits_for_a_reset "$CLI: a 429 pauses the queue until its reset, and costs no attempt"
check backs_off "$CLI: a 500 makes the queue back off, and costs no attempt"
check survives_a_cut "$CLI: a stream that is cut midway loses no commit"
