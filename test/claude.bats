#!/usr/bin/env bats
# The pinned, real Claude Code CLI in Docker, through the gateway, against a scripted model.
# runtime-claude.bats has it in bubblewrap.

load support/project
load support/engines

setup() { new_project; }
teardown() { leave_backend; }

# What the model has Claude Code run. The sandbox gets the key only as a pattern that does not match itself.
write_work() {
  cat >work.sh <<'SCRIPT'
key='sk-ant-made-up-[0]123456789'
found=$({
  env | grep "$key"
  grep -als "$key" /proc/[0-9]*/{environ,cmdline}
  grep -rals -D skip "$key" "$NIGHTCREW_ROOT" /tmp /etc /run
})
echo "searched as $(id -u) and found [$found]"
[ "$AGENT_STEP" = review ] || { echo "$AGENT_STEP" >claude.txt && git add -A && git commit -qm "Write a file"; }
echo '{"status": "done"}' >"$AGENT_REPORT"
SCRIPT
}

@test "promise 3: Claude Code lands a ticket in Docker, and never sees the key" {
  use_backend docker
  use_clis
  write_work
  ticket 1
  commit
  setting AGENT_RUNTIME=claude
  fake_model FAKE_CMD="bash work.sh"
  export ANTHROPIC_API_KEY=sk-ant-made-up-0123456789 ANTHROPIC_BASE_URL=http://127.0.0.1:$PORT

  run -0 mk agent-run
  has "$output" "sandbox: $BACKEND"
  same "$(landed)" 1
  same "$(git show main:claude.txt)" implement

  # Two passes, each with a call that asks for the command and one that brings its output.
  same "$(grep -c "\"x-api-key\":\"$ANTHROPIC_API_KEY\"" "$MODEL_LOG")" "$(grep -c . "$MODEL_LOG")"
  same "$(grep -cF 'searched as 1000 and found []' "$MODEL_LOG")" 2
  has "$(cat "$MODEL_LOG")" '"user-agent":"claude-cli/'
  # Redaction would hide a key that had come back out.
  for text in "$ANTHROPIC_API_KEY" '[redacted]'; do
    lacks "$output" "$text"
    same "$(grep -rlF -D skip "$text" "$PROJECT" "$HOME")" ""
  done
}
