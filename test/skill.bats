#!/usr/bin/env bats

load support/project
load support/engines
load support/runtimes

setup() {
  new_project
  use_clis
  (cd "$KIT" && node --import tsx -e 'import("./lib/setup/docs.ts").then((docs) => docs.writeDocs(process.argv[1]))' "$PROJECT")
  model FAKE_SCRIPT='[{"text": "ok"}]'
}
teardown() { leave_backend; }

alone() { timeout 90 env -i "PATH=$PATH" "HOME=$HOME" "HTTPS_PROXY=$URL" NO_PROXY=127.0.0.1 "$@" </dev/null; }

# The skill's body, and AGENTS.md, reached the model.
was_told() {
  grep -rq "Add a decision record" "$SYNC"
  grep -rq "Working in this repository" "$SYNC"
}

@test "Claude Code finds /nightcrew" {
  alone "ANTHROPIC_BASE_URL=$URL" "ANTHROPIC_API_KEY=$KEY" CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1 claude -p "/nightcrew report"
  was_told
}

@test "Codex finds \$nightcrew" {
  alone "OPENAI_API_KEY=$KEY" codex exec -c features.plugins=false -c model_provider=fake \
    -c "model_providers.fake={name='fake', base_url='$URL/v1', env_key='OPENAI_API_KEY'}" "\$nightcrew report"
  was_told
}
