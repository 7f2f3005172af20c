#!/usr/bin/env bash
# Claude Code.
# Install: @anthropic-ai/claude-code@2.1.358
# Command: claude
# Interactive: yes
set -euo pipefail

# A folder of this pass's own, so that nothing which the branch's setup left in the home folder is read.
export CLAUDE_CONFIG_DIR="${AGENT_REPORT%/*}/claude"
export CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1 DISABLE_AUTOUPDATER=1 IS_SANDBOX=1
# With a background task alive, such as a dev server, it would wait for ever after its last word.
export CLAUDE_CODE_DISABLE_BACKGROUND_TASKS=1
# Its shell tool would give up on a test suite after two minutes.
export BASH_DEFAULT_TIMEOUT_MS=$((AGENT_GATE_TIMEOUT * 1000)) BASH_MAX_TIMEOUT_MS=$((AGENT_GATE_TIMEOUT * 1000))

mkdir -p "$CLAUDE_CONFIG_DIR"
[ ! -d "$AGENT_CAPABILITIES/skills" ] || cp -R "$AGENT_CAPABILITIES/skills" "$CLAUDE_CONFIG_DIR"
[ -z "$AGENT_HOOK" ] || cat >"$CLAUDE_CONFIG_DIR/settings.json" <<'JSON'
{"hooks": {"PostToolUse": [{"hooks": [{"type": "command", "command": "\"$AGENT_HOOK\" PostToolUse"}]}]}}
JSON

[[ $AGENT_STEP = review || $AGENT_STEP = accept ]] && usual=opus || usual=sonnet

# The last two flags keep out the branch's own settings, hooks and MCP servers.
flags=(--dangerously-skip-permissions --model="${AGENT_MODEL:-$usual}"
  --mcp-config "$AGENT_CAPABILITIES/mcp.json" --setting-sources user --strict-mcp-config)
[ "$AGENT_STEP" = shell ] || exec claude -p --output-format stream-json --verbose "${flags[@]}"

# The answers to what it would ask a person on its first start.
node - >"$CLAUDE_CONFIG_DIR/.claude.json" <<'JS'
console.log(JSON.stringify({
  hasCompletedOnboarding: true,
  bypassPermissionsModeAccepted: true,
  customApiKeyResponses: { approved: [(process.env.ANTHROPIC_API_KEY ?? "").slice(-20)] },
  projects: { [process.cwd()]: { hasTrustDialogAccepted: true } },
}));
JS
exec claude "${flags[@]}"
