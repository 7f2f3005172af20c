#!/usr/bin/env bats
# A subscription's calls pass the gateway unseen, so its tokens and limits come from the CLI's events.
# test/fixtures/events has what the pinned CLIs printed against the scripted model, less their ids.

load support/project

# replay NAME: the real NAME.ts reads the events in $SYNC/events-<n> for its nth pass, and the gateway sees no call.
replay() {
  new_project && ticket 1
  echo "export * from '$KIT/agents/$1.ts';" >"$SYNC/replay.ts"
  cat >"$SYNC/replay.sh" <<SCRIPT
#!/usr/bin/env bash
echo >>$SYNC/count; n=\$((\$(wc -l <$SYNC/count)))
cat $SYNC/events-\$n
[ ! -e $SYNC/events-\$((n + 1)) ] || exit 1
echo done >1.txt
SCRIPT
  setting AGENT_REPAIRS=0 "AGENT_RUNTIME_IMPLEMENT=$SYNC/replay.sh"
}

total() { mk agent-cost JSON=1 | node -p 'const { tokens, usd } = JSON.parse(fs.readFileSync(0)).total; [...Object.values(tokens), usd].join(" ")'; }

# limit_then_success NAME VARIABLE [SILENT PASSES], after `replay`
limit_then_success() {
  cp "$KIT/test/fixtures/events/$1-limit.jsonl" "$SYNC/events-$((${3:-0} + 1))"
  cp "$KIT/test/fixtures/events/$1.jsonl" "$SYNC/events-$((${3:-0} + 2))"
  export "$2=github_pat_made_up"
  run -0 mk agent-run
  has "$output" "$2 has reached a usage limit"
  same "$(landed) $(total)" "1 300 120 0 60 0"
}

@test "Claude's own events give a subscription's limit and tokens" {
  replay claude
  limit_then_success claude CLAUDE_CODE_OAUTH_TOKEN
}

@test "Codex's own events give a subscription's limit and tokens, and a token that it cannot check costs no attempt" {
  replay codex
  : >"$SYNC/events-1"
  limit_then_success codex CODEX_ACCESS_TOKEN 1
  has "$output" "ended before its first model call; check the token"
}

@test "Copilot's own events give a subscription's limit and tokens" {
  replay copilot
  limit_then_success copilot COPILOT_GITHUB_TOKEN
}

@test "the reset time and the plan's usage are taken from Claude's and Codex's events" {
  replay claude
  export CLAUDE_CODE_OAUTH_TOKEN=made-up-0123 CODEX_ACCESS_TOKEN=made-up-4567
  local name reset=$(($(date +%s) + 86400))
  for name in claude codex; do
    echo "export * from '$KIT/agents/$name.ts';" >"$SYNC/replay.ts"
    sed "s/1700000000/$reset/g" "$KIT/test/fixtures/events/$name-limit.jsonl" >"$SYNC/events-1"
    rm -f "$SYNC/count" && touch "$SYNC/events-2"
    mk agent-run
    same "$(grep -c '' "$SYNC/count")" 1
  done
  same "$(queue_field 1 state)" ready
  run -0 mk agent-status
  has "$output" "five_hour: 100% used"
  has "$output" "5 hours: 100% used"
}
