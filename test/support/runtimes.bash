# shellcheck shell=bash
# The pinned, real CLIs in real sandboxes against the scripted model, after `load support/engines`.

KEY=made-up-key-0123456789

# A project with one ticket, and a work.sh for the model to run. It has the key only as a pattern that misses itself.
runtime_project() {
  new_project
  use_backend "$1"
  use_clis
  cat >work.sh <<'SCRIPT'
key='made-up-key-[0]123456789'
found=$({
  env | grep "$key"
  grep -als "$key" /proc/[0-9]*/{environ,cmdline}
  grep -rals -D skip --exclude-dir=pkg "$key" "$NIGHTCREW_ROOT" /tmp /etc /run
})
echo "searched as $(id -u) and found [$found]"
[ "$AGENT_STEP" = review ] || { echo "$AGENT_MODEL" >"$AGENT_TICKET.txt" && git add -A && git commit -qm "Write a file"; }
echo '{"status": "done"}' >"$AGENT_REPORT"
SCRIPT
  ticket 1
  commit
  setting AGENT_REPAIRS=0 "AGENT_RUNTIME_REVIEW=$BATS_TEST_TMPDIR/agent.sh"
}

# model [FAKE_NAME=VALUE...] is the host's proxy too, so whatever a CLI sends elsewhere is logged and goes nowhere.
model() {
  fake_model FAKE_CMD="bash work.sh" FAKE_DUMP="$SYNC" "$@"
  URL=http://127.0.0.1:$PORT
  export HTTPS_PROXY=$URL NO_PROXY=127.0.0.1
}

# use_runtime NAME, after `model`, gives that CLI a key and an endpoint. $ACCOUNT is the key's variable.
use_runtime() {
  local name=
  case $1 in
    claude) ACCOUNT=ANTHROPIC_API_KEY && export ANTHROPIC_BASE_URL=$URL ;;
    codex) ACCOUNT=OPENAI_API_KEY && export OPENAI_BASE_URL=$URL/v1 ;;
    gemini) ACCOUNT=GEMINI_API_KEY && export GOOGLE_GEMINI_BASE_URL=$URL ;;
    copilot) ACCOUNT=COPILOT_PROVIDER_API_KEY name=gpt-4.1 && export COPILOT_PROVIDER_BASE_URL=$URL/v1 ;;
    opencode) ACCOUNT=OPENAI_API_KEY name=openai/gpt-5.5 && export OPENAI_BASE_URL=$URL/v1 ;;
  esac
  export "$ACCOUNT=$KEY" AGENT_RUNTIME="$1" AGENT_MODEL="$name"
}

# requests EXPRESSION prints the distinct values that it has for the model's requests, each known as `r`.
requests() {
  node -p "[...new Set(fs.readFileSync(0, 'utf8').trim().split('\n').map(JSON.parse).map((r) => $1))].join(' ')" <"$MODEL_LOG"
}

# Each reply of the scripted model is 100 input tokens, 40 from the cache and 20 of output.
recorded_what_was_served() {
  local calls
  calls=$(grep -c '"served":true' "$MODEL_LOG")
  same "$(mk agent-cost JSON=1 | node -p 'JSON.stringify(JSON.parse(fs.readFileSync(0)).total.tokens)')" \
    "{\"input\":$((calls * 100)),\"cacheRead\":$((calls * 40)),\"cacheWrite\":0,\"output\":$((calls * 20))}"
}

logs() { find "$PROJECT/.git/nightcrew" -name "*$1" -exec cat {} +; }

# ticket_for ID RUNTIME MODEL
ticket_for() { ticket "$1" "runtime: $2" "model: '$3'"; }

all_land() {
  mk agent-run
  same "$(landed | xargs -n 1 | sort | xargs)" "$1"
  recorded_what_was_served
}
