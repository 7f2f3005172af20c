#!/usr/bin/env bash
# OpenAI Codex.
# Install: @openai/codex@0.177.4
# Command: codex
# Interactive: yes
set -euo pipefail

# A folder of this pass's own. It trusts no project, so the branch's settings, hooks and MCP servers stay off.
export CODEX_HOME="${AGENT_REPORT%/*}/codex"
mkdir -p "$CODEX_HOME"
[ ! -d "$AGENT_CAPABILITIES/skills" ] || cp -R "$AGENT_CAPABILITIES/skills" "$CODEX_HOME"

node - <<'JS'
const fs = require("node:fs");
const { AGENT_CAPABILITIES, AGENT_GATE_TIMEOUT, AGENT_HOOK, CODEX_HOME, OPENAI_BASE_URL } = process.env;
const { mcpServers } = require(`${AGENT_CAPABILITIES}/mcp.json`);
const branchSkills = [".agents/skills", ".codex/skills"].flatMap((folder) =>
  (fs.existsSync(folder) ? fs.readdirSync(folder, { recursive: true }) : [])
    .filter((file) => file.endsWith("SKILL.md"))
    .map((file) => `${process.cwd()}/${folder}/${file}`),
);
const config = {
  check_for_update_on_startup: false,
  // A login shell would put the system's PATH in place of the sandbox's.
  allow_login_shell: false,
  analytics: { enabled: false },
  feedback: { enabled: false },
  features: { plugins: false, apps: false, unbounded_connection_retries: false, omit_skill_descriptions: false },
  background_terminal_max_timeout: AGENT_GATE_TIMEOUT * 1000,
  skills: { config: branchSkills.map((path) => ({ path, enabled: false })) },
  mcp_servers: Object.fromEntries(
    // Codex gives a server almost none of its environment, and npx needs the proxy.
    Object.entries(mcpServers).map(([name, server]) => [name, { ...server, required: true, env_vars: Object.keys(process.env) }]),
  ),
  ...(AGENT_HOOK && { hooks: { PostToolUse: [{ hooks: [{ type: "command", command: `"$AGENT_HOOK" PostToolUse` }] }] } }),
  // It asks a person about any folder that it does not trust. A shell judges nothing, so the branch's settings may load.
  ...(process.env.AGENT_STEP === "shell" && { projects: { [process.cwd()]: { trust_level: "trusted" } } }),
  // A subscription has no base URL, and uses the built-in provider.
  ...(OPENAI_BASE_URL && {
    model_provider: "gateway",
    model_providers: { gateway: { name: "gateway", base_url: OPENAI_BASE_URL, env_key: "OPENAI_API_KEY" } },
  }),
};
const pairs = (table) => Object.entries(table).map(([key, value]) => `${JSON.stringify(key)} = ${toml(value)}`);
const toml = (value) =>
  Array.isArray(value) ? `[${value.map(toml)}]` : typeof value === "object" ? `{${pairs(value)}}` : JSON.stringify(value);
fs.writeFileSync(`${CODEX_HOME}/config.toml`, pairs(config).join("\n"));
JS

flags=(--strict-config --dangerously-bypass-approvals-and-sandbox ${AGENT_MODEL:+"--model=$AGENT_MODEL"}
  ${AGENT_HOOK:+--dangerously-bypass-hook-trust})
[ "$AGENT_STEP" != shell ] || exec codex "${flags[@]}"

code=0
codex exec --json "${flags[@]}" - || code=$?

# Its events leave out the model, the plan's usage and a failed turn's tokens. Its record of each thread has them.
for record in "$CODEX_HOME"/sessions/*/*/*/*.jsonl; do
  for type in turn_context token_count; do grep -sF "\"type\":\"$type\"" "$record" | tail -n 1 || true; done
done
exit "$code"
