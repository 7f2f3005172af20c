#!/usr/bin/env bats
# The single-step Make targets, with no launcher.

load support/project

setup() {
  new_project
  ticket 1
  commit
}

@test "a ticket lands through the single-step targets alone, and a step that comes too early or too late pays for no agent" {
  for target in agent-review agent-repair agent-resolve land gates; do
    run ! mk "$target" N=1
    has "$output" "agent/1 has no work on it yet; run make agent-implement N=1"
  done
  [ ! -e "$SYNC/passes" ]

  has "$(mk agent-spawn N=1)" "next: make agent-implement N=1"
  same "$(git rev-parse agent/1)" "$(git rev-parse main)"
  has "$(mk agent-implement N=1)" "next: make agent-review N=1"
  has "$(mk agent-review N=1)" "next: make land N=1"
  has "$(mk gates N=1)" "green: agent/1"
  has "$(mk land N=1)" "ticket 1 landed on main"

  same "$(landed)" 1
  same "$(cat 1.txt)" implement
  has "$(git show main:tickets/1-work.md)" "status: done"
  same "$(git status --porcelain)" ""
  same "$(git branch --list 'agent/*')" ""

  for target in agent-implement land agent-requeue; do
    has "$(mk "$target" N=1)" "already landed"
  done
  same "$(landed) $(passes)" "1 implement:1 review:1"
}

@test "promise 6: an agent's words cannot close another issue once the base is pushed" {
  agent <<<'implement:1) echo ok >1.txt; git add -A; git commit -qm "Fixes #7"; report "{\"status\": \"done\", \"summary\": \"Closes #8.\"}" ;;'
  mk agent-implement N=1 && mk land N=1
  same "$(landed) $(cat 1.txt)" "1 ok"
  lacks "$(git log)" "Fixes #7"
  has "$(git log)" "Closes issue #8."
}

@test "repair and resolve work by hand, and each step names the next" {
  agent <<'EOF2'
  implement:1) save hello.txt BAD ;;
  repair:1) save hello.txt mine ;;
  resolve:1) save hello.txt both ;;
EOF2
  mk agent-implement N=1
  run -1 kit_script steps/land.ts N=1
  has "$output" "hello.txt:BAD"
  has "$output" "next: make agent-repair N=1"
  mk agent-repair N=1

  echo theirs >hello.txt && commit
  run -2 kit_script steps/land.ts N=1
  has "$output" "next: make agent-resolve N=1"
  mk agent-resolve N=1
  has "$(cat "$SYNC/prompt-resolve-1")" "- hello.txt"
  mk land N=1
  same "$(git show main:hello.txt)" both
}

@test "a step whose ticket needs a person exits 2" {
  agent <<<'implement:1) report "{\"status\": \"blocked\", \"summary\": \"Which colour?\"}" ;;'
  run -2 kit_script steps/implement.ts N=1
  has "$(cat tickets/1-work.md)" "Which colour?"
}
