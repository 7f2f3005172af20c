#!/usr/bin/env bash
# GitHub Copilot CLI.
# Install: @github/copilot@1.0.102
# Command: copilot
# Interactive: yes
set -euo pipefail

export COPILOT_HOME="${AGENT_REPORT%/*}/copilot" COPILOT_AUTO_UPDATE=false
[ -z "${COPILOT_PROVIDER_BASE_URL-}" ] || export COPILOT_OFFLINE=true
# Unlike --allow-all, this variable would trust the branch's hooks, plugins and MCP servers.
unset COPILOT_ALLOW_ALL
mkdir -p "$COPILOT_HOME"
[ ! -d "$AGENT_CAPABILITIES/skills" ] || cp -R "$AGENT_CAPABILITIES/skills" "$COPILOT_HOME"

node - >"$COPILOT_HOME/settings.json" <<'JS'
const hook = { type: "command", bash: `"${process.env.AGENT_HOOK}" copilot`, timeoutSec: 60 };
console.log(JSON.stringify({
  hooks: process.env.AGENT_HOOK ? { postToolUse: [hook] } : {},
  ignoredSkillsLocations: [".github", ".agents", ".claude"].map((folder) => `${process.cwd()}/${folder}/skills`),
}));
JS

flags=(--allow-all --disable-builtin-mcps --no-remote-export --additional-mcp-config "@$AGENT_CAPABILITIES/mcp.json"
  ${AGENT_MODEL:+"--model=$AGENT_MODEL"})
# It asks a person about any folder that it does not trust. A shell judges nothing, so the branch's settings may load.
[ "$AGENT_STEP" != shell ] || COPILOT_ALLOW_ALL=true exec copilot "${flags[@]}"

code=0
copilot --output-format json --no-ask-user --usage-output-file "$COPILOT_HOME/usage.json" "${flags[@]}" || code=$?

# Its events have no token counts, so its usage file becomes one more event.
[ ! -s "$COPILOT_HOME/usage.json" ] ||
  node -p 'JSON.stringify({ type: "usage", data: require(process.argv[1]) })' "$COPILOT_HOME/usage.json"
exit "$code"
