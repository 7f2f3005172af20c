#!/usr/bin/env bats
# Who is billed, which logins are refused, and subscriptions with the real CLIs.
# shellcheck disable=SC2016 # the sandbox expands these

load support/project
load support/engines
load support/runtimes

teardown() { leave_backend; }

TOKEN=made-up-subscription-0123

# refused WORDS [SETTING...]: the run ends with those words before any agent starts.
refused() {
  run -1 env "${@:2}" REPO="$PROJECT" bash "$KIT/scripts/exec.sh" run.ts
  has "$output" "$1"
  lacks "$output" "implement with"
}

@test "with no credential, each runtime says what it needs and names the login that it will not use" {
  new_project && ticket 1
  refused "claude setup-token) or ANTHROPIC_API_KEY" AGENT_RUNTIME=claude
  has "$output" "refresh token"
  refused "codex needs CODEX_ACCESS_TOKEN" AGENT_RUNTIME=codex
  has "$output" "auth.json is never copied"
  refused "gemini needs GEMINI_API_KEY" AGENT_RUNTIME=gemini
  has "$output" "A Google login is never used"
  refused "opencode needs GEMINI_API_KEY" AGENT_RUNTIME=opencode AGENT_MODEL=google/gemini-2.5-pro
}

@test "a runtime with no default model asks for one before any agent starts" {
  new_project && ticket 1
  refused "opencode needs a model written as <provider>/<model>; set AGENT_MODEL" AGENT_RUNTIME=opencode
  refused 'not "groq/llama"' AGENT_RUNTIME_REVIEW=opencode AGENT_MODEL_REVIEW=groq/llama
  refused "set AGENT_MODEL or COPILOT_MODEL" AGENT_RUNTIME=copilot COPILOT_PROVIDER_BASE_URL=http://127.0.0.1:1
}

@test "promise 3: Copilot is never given a token with rights to repositories" {
  new_project && ticket 1 && setting AGENT_RUNTIME=copilot
  refused "copilot needs COPILOT_GITHUB_TOKEN" GH_TOKEN=github_pat_made_up
  refused "it is the same as GH_TOKEN" {GH,COPILOT_GITHUB}_TOKEN=github_pat_made_up
  refused "it is the same as GITHUB_TOKEN" {GITHUB,COPILOT_GITHUB}_TOKEN=github_pat_made_up
  refused "has rights to your repositories" COPILOT_GITHUB_TOKEN=gho_made_up_0123
}

@test "promise 3: Claude's subscription wins over an inherited key, is counted, and enters agent passes only" {
  runtime_project bwrap
  local limits='"anthropic-ratelimit-unified'
  model FAKE_HEADERS="{$limits-status\": \"allowed_warning\", $limits-representative-claim\": \"five_hour\", $limits-reset\": \"$(($(date +%s) + 900))\",
    $limits-5h-utilization\": \"0.93\", $limits-5h-surpassed-threshold\": \"0.9\", $limits-5h-reset\": \"$(($(date +%s) + 900))\"}"
  use_runtime claude
  export CLAUDE_CODE_OAUTH_TOKEN=$TOKEN
  local has_none='! env | grep -q "made-up-[s]ubscription"'
  setting "AGENT_SETUP=$has_none" "GATE_TEST=$has_none"
  agent <<<"review:*) $has_none && approve ;;"
  echo "# Provider: none" >>"$BATS_TEST_TMPDIR/agent.sh"

  run -0 mk agent-run
  has "${lines[0]}" "claude is billed to your subscription (CLAUDE_CODE_OAUTH_TOKEN)"
  same "$(landed)" 1
  same "$(requests 'r.headers.authorization + " " + r.headers["x-api-key"]')" "Bearer $TOKEN undefined"
  recorded_what_was_served
  has "$(mk agent-cost | grep Total)" '$0.00'
  has "$(mk agent-status)" "claude, five_hour: 93% used"
}

@test "Claude's usage limit pauses the queue until the reset, and shows in the status" {
  runtime_project bwrap
  local limits='"anthropic-ratelimit-unified'
  model FAKE_FAIL="{\"status\": 429, \"headers\": {$limits-status\": \"rejected\", $limits-representative-claim\": \"seven_day\",
    $limits-reset\": \"$(($(date +%s) + 86400))\"}}"
  use_runtime claude
  export CLAUDE_CODE_OAUTH_TOKEN=$TOKEN
  mk agent-run
  same "$(grep -c . "$MODEL_LOG") $(queue_field 1 state)" "1 ready"
  run -0 mk agent-status
  has "$output" "CLAUDE_CODE_OAUTH_TOKEN has reached a usage limit"
  has "$output" "claude, seven_day: 100% used"
}

@test "words about a limit, from a tool or the model, are no signal, and Claude's shell tool has the gates' time limit" {
  runtime_project bwrap
  local words='Claude usage limit reached. API Error: 401'
  model FAKE_SCRIPT="[{\"shell\": \"echo $words; bash work.sh\"}, {\"shell\": \"tail -f /dev/null\"}, {\"text\": \"$words\"}]"
  use_runtime claude
  CLAUDE_CODE_OAUTH_TOKEN=$TOKEN run -0 mk agent-implement N=1 AGENT_GATE_TIMEOUT=3 AGENT_PASS_TIMEOUT=100
  has "$output" "implement done"
  has "$(logs -implement.log)" $'\n'"$words"
  lacks "$(mk agent-status)" Waiting
  has "$(logs -implement.log)" "timed out after 3s"
}
