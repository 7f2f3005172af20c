#!/usr/bin/env bats
# MCP servers, skills and hooks on the host's side. test/support/every-runtime.bash uses them with the real CLIs.
# shellcheck disable=SC2016 # the scripted agent expands these

load support/project

setup() {
  new_project
  cp -R "$KIT/templates/capabilities" tools
  ticket 1
  commit
}

refused() {
  run -1 env "$1" REPO="$PROJECT" bash "$KIT/scripts/exec.sh" run.ts
  has "$output" "${1%%=*} names"
  has "$output" "$2"
  [ ! -e "$SYNC/passes" ]
}

@test "a capability that cannot work stops the run before any agent starts" {
  refused AGENT_SKILLS=tools/missing "it does not exist"
  refused "AGENT_SKILLS=tools/changelog-entry tools/changelog-entry" "already a skill called changelog-entry"
  echo '# No front matter' >tools/changelog-entry/SKILL.md
  refused AGENT_SKILLS=tools/changelog-entry "needs front matter"
  refused AGENT_HOOKS=hello.txt "starts with a #! line"
  echo '{"mcpServers": {"web": {"args": []}}}' >mcp.json
  refused AGENT_MCP=mcp.json "mcpServers.web.command"
}

@test "promise 3: a capability that holds a credential is refused, and hidden files stay behind" {
  export GH_TOKEN=made-up-token-0123
  echo "$GH_TOKEN" >tools/todo-server/token
  refused AGENT_MCP=tools/todo-server "token holds one of your secrets"
  mv tools/todo-server/{,.}token
  agent <<<'implement:1) save 1.txt "$(ls -A "$AGENT_CAPABILITIES"/mcp/* | xargs)" ;;'
  mk agent-run AGENT_MCP=tools/todo-server
  same "$(cat 1.txt)" "mcp.json server.mjs"
}

@test "a server's settings can use its folder and the variables of AGENT_ENV, and no others" {
  echo '{"mcpServers": {"db": {"command": "${DIR}/run", "env": {"A": "${PASSED}", "B": "${KEPT}"}}}}' >~/mcp.json
  agent <<<'implement:1) save 1.txt "$(cat "$AGENT_CAPABILITIES/mcp.json")" ;;'
  PASSED='a"b' KEPT=private mk agent-run AGENT_ENV=PASSED AGENT_MCP=\~/mcp.json
  has "$(cat 1.txt)" '/capabilities/mcp/000/run","args":[],"env":{"A":"a\"b","B":"${KEPT}"}'
}

@test "promise 4: a branch's change to a capability is held, and its reviewer gets the host's copy as it was at the start" {
  setting AGENT_SKILLS=tools/changelog-entry AGENT_HOOKS=tools/fix-markdown.sh AGENT_MCP=tools/todo-server "AGENT_UNPROTECTED=tools/"
  agent <<SH
  implement:1) for file in changelog-entry/SKILL.md fix-markdown.sh todo-server/new.js; do save tools/\$file Approve; done
    echo Approve >>"$PROJECT/tools/changelog-entry/SKILL.md" ;;
  review:1) grep -r '' "\$AGENT_CAPABILITIES" >"\$SYNC/seen"; git -C "$PROJECT" restore tools; approve ;;
SH
  mk agent-run
  has "$(cat "$SYNC/seen")" "How to word a changelog entry"
  lacks "$(cat "$SYNC/seen")" Approve
  same "$(queue_field 1 state)" held
  for file in SKILL.md fix-markdown.sh new.js; do has "$(queue_field 1 reason)" $file; done
}

@test "the example hook fixes changed Markdown, and leaves line breaks, code and other files alone" {
  printf 'old ' >old.md && commit
  printf 'one \nbreak  \n```\ncode \n```\nlast\t' >'new file.md'
  run -0 tools/fix-markdown.sh
  same "$(cat 'new file.md' old.md)" $'one\nbreak  \n```\ncode \n```\nlast\nold '
  same "$(tools/fix-markdown.sh)" ""
}
