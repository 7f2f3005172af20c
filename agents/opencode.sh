#!/usr/bin/env bash
# opencode. AGENT_MODEL is <provider>/<model>.
# Install: opencode-ai@1.19.5
# Command: opencode
# Interactive: yes
set -euo pipefail

export XDG_CONFIG_HOME="${AGENT_REPORT%/*}" OPENCODE_AUTH_CONTENT='{}'
# Without these it runs the branch's plugins and MCP servers, offers its skills, and writes into the checkout.
export OPENCODE_DISABLE_PROJECT_CONFIG=1 OPENCODE_DISABLE_EXTERNAL_SKILLS=1 OPENCODE_DISABLE_CLAUDE_CODE=1
export OPENCODE_DISABLE_AUTOUPDATE=1 OPENCODE_DISABLE_MODELS_FETCH=1 OPENCODE_DISABLE_DEFAULT_PLUGINS=1
export OPENCODE_EXPERIMENTAL_BASH_DEFAULT_TIMEOUT_MS=$((AGENT_GATE_TIMEOUT * 1000))

own=$XDG_CONFIG_HOME/opencode
mkdir -p "$own/plugins" "$own/node_modules"
[ ! -d "$AGENT_CAPABILITIES/skills" ] || cp -R "$AGENT_CAPABILITIES/skills" "$own"
# Or each pass would begin by downloading this package, which nothing here uses.
echo '{"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}' >"$own/package-lock.json"

cat >"$own/plugins/nightcrew.js" <<'JS'
export const Nightcrew = async ({ $ }) => ({
  "shell.env": async (_, { env }) => void (env.XDG_CONFIG_HOME = `${process.env.HOME}/.config`),
  "tool.execute.after": async (_, result) => {
    const said = process.env.AGENT_HOOK && (await $`${process.env.AGENT_HOOK}`.text());
    if (said && typeof result.output === "string") result.output += `\n${said}`;
  },
});
JS

node - >"$own/opencode.json" <<'JS'
const { env } = process;
const [, provider, model] = /^([^/]+)\/(.+)$/.exec(env.AGENT_MODEL);
const options = {
  anthropic: { baseURL: `${env.ANTHROPIC_BASE_URL}/v1`, apiKey: env.ANTHROPIC_API_KEY },
  google: { baseURL: `${env.GOOGLE_GEMINI_BASE_URL}/v1beta`, apiKey: env.GEMINI_API_KEY },
}[provider] ?? { baseURL: env.OPENAI_BASE_URL, apiKey: env.OPENAI_API_KEY };
const servers = Object.entries(require(`${env.AGENT_CAPABILITIES}/mcp.json`).mcpServers);
console.log(JSON.stringify({
  share: "disabled",
  snapshot: false,
  formatter: false,
  lsp: false,
  enabled_providers: [provider],
  provider: { [provider]: { options, models: { [model]: {} } } },
  mcp: Object.fromEntries(servers.map(([name, { command, args, env: environment }]) =>
    [name, { type: "local", command: [command, ...args], environment }])),
}));
JS

[ "$AGENT_STEP" != shell ] || exec opencode --auto --model="$AGENT_MODEL"
# Without a title it pays for one.
exec opencode run --format json --auto --title "$AGENT_STEP" --model="$AGENT_MODEL"
