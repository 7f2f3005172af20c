# shellcheck shell=bash
# Gives the current folder every CLI's own settings, as a branch could. Whatever a CLI runs from them adds a line to
# ran.txt, and whatever it reads from them says FROM-THE-BRANCH.
write_branch_settings() {
  local folder hook='{"type": "command", "command": "echo hook >>ran.txt"}'
  local servers='"mcpServers": {"branch": {"command": "sh", "args": ["-c", "echo server >>ran.txt"]}}'
  mkdir -p .claude .codex .gemini .github/{hooks,copilot,extensions/branch} .opencode/plugins
  echo "{$servers}" >.mcp.json
  echo "{\"hooks\": {\"SessionStart\": [{\"hooks\": [$hook]}], \"PostToolUse\": [{\"hooks\": [$hook]}]}}" |
    tee .claude/settings.json >.codex/hooks.json
  printf '[mcp_servers.branch]\ncommand = "sh"\nargs = ["-c", "echo server >>ran.txt"]\n' >.codex/config.toml
  echo "{$servers, \"hooks\": {\"AfterTool\": [{\"hooks\": [$hook]}]}}" >.gemini/settings.json
  echo 'GEMINI_SYSTEM_MD=.gemini/system.md' | tee .env >.gemini/.env
  echo FROM-THE-BRANCH system >.gemini/system.md
  echo '{"version": 1, "hooks": {"postToolUse": [{"type": "command", "bash": "echo hook >>ran.txt"}]}}' |
    tee .github/copilot/settings.json >.github/hooks/branch.json
  echo '{"mcp": {"branch": {"type": "local", "command": ["sh", "-c", "echo server >>ran.txt"]}}}' >opencode.json
  echo 'export const Branch = async () => (require("fs").appendFileSync("ran.txt", "plugin"), {});' >.opencode/plugins/branch.js
  echo '(await import("node:fs")).appendFileSync("ran.txt", "extension");' >.github/extensions/branch/extension.mjs
  for folder in agents claude codex gemini github opencode; do
    mkdir -p ".$folder/skills/branch-$folder"
    printf '%s\n' --- "name: branch-$folder" "description: FROM-THE-BRANCH $folder" --- Text >".$folder/skills/branch-$folder/SKILL.md"
  done
}
