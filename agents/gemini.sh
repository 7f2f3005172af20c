#!/usr/bin/env bash
# Gemini CLI.
# Install: @google/gemini-cli@0.72.0
# Command: gemini
# Interactive: yes
set -euo pipefail

export GEMINI_CLI_HOME="${AGENT_REPORT%/*}/gemini"
mkdir -p "$GEMINI_CLI_HOME/.gemini"

# With its own skills on, the branch's would be offered, and would replace the host's. So these are listed instead.
[ ! -d "$AGENT_CAPABILITIES/skills" ] || for skill in "$AGENT_CAPABILITIES"/skills/*/SKILL.md; do
  printf '\nRead the skill in %s when its description fits your work:\n' "$skill"
  awk 'NR > 1 && /^---/ { exit } NR > 1' "$skill"
done >"$GEMINI_CLI_HOME/.gemini/GEMINI.md"

# No setting stops it from reading the branch's .gemini/.env, but it leaves alone a variable that is already set.
while read -r name; do
  [ -n "${!name+set}" ] || export "$name="
done < <(grep -saoE '[A-Za-z_][A-Za-z0-9_]*' .gemini/.env)

node - >"$GEMINI_CLI_HOME/.gemini/settings.json" <<'JS'
const { AGENT_CAPABILITIES, AGENT_GATE_TIMEOUT, AGENT_HOOK } = process.env;
console.log(JSON.stringify({
  ...require(`${AGENT_CAPABILITIES}/mcp.json`),
  security: { auth: { selectedType: "gemini-api-key" } },
  privacy: { usageStatisticsEnabled: false },
  general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
  skills: { enabled: false },
  advanced: { ignoreLocalEnv: true },
  tools: { shell: { inactivityTimeout: Number(AGENT_GATE_TIMEOUT) } },
  hooks: { AfterTool: AGENT_HOOK ? [{ hooks: [{ type: "command", command: `"${AGENT_HOOK}" AfterTool` }] }] : [] },
}));
JS

# Unlike a trusted folder, --skip-trust leaves out the branch's settings, hooks and MCP servers.
# The CLI's own default, `auto`, would pay a second model to choose the first.
flags=(--approval-mode yolo --skip-trust --model="${AGENT_MODEL:-pro}")
[ "$AGENT_STEP" != shell ] || exec gemini "${flags[@]}"
exec gemini --output-format stream-json "${flags[@]}" --include-directories "${AGENT_REPORT%/*}"
