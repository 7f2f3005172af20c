#!/usr/bin/env bats
# The real CLIs together in one image, each chosen by a ticket.

load support/project
load support/engines
load support/runtimes

teardown() { leave_backend; }

@test "promise 3: all five CLIs land tickets from one Docker image, and none sees a key" {
  runtime_project docker && model
  for name in claude codex gemini copilot opencode; do use_runtime $name; done
  ticket_for 1 claude sonnet
  ticket_for 2 codex gpt-5.5
  ticket_for 3 gemini flash
  ticket_for 4 copilot gpt-4.1
  ticket_for 5 opencode anthropic/claude-sonnet-4-5
  all_land "1 2 3 4 5"
  same "$(grep -cF 'searched as 1000 and found []' "$MODEL_LOG")" 5
}
