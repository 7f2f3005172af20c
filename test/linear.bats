#!/usr/bin/env bats
# A whole run with Linear as the queue. test/linear.test.ts has the details.

load support/project
load support/engines

setup() { new_project; }
teardown() { leave_backend; }

@test "issues land in the order of their relations, a question holds one, and a bad key is named" {
  cd "$KIT"
  serve node --import tsx test/support/linear/server.ts '
    const [second, first] = ["Second", "First", "Unclear"].map((title) => linear.add(title));
    linear.relate(first, "blocks", second);
    linear.comment(first, "Make it blue");'
  cd "$PROJECT"
  export LINEAR_API_URL=http://127.0.0.1:$PORT/graphql LINEAR_API_KEY=lin_api_made_up_0123456789
  setting AGENT_TRACKER=linear
  agent <<'SH'
  implement:ENG-3) report '{"status": "blocked", "summary": "Which colour?"}' ;;
SH
  run -0 mk agent-run
  same "$(landed)" "ENG-2 ENG-1"
  has "$(cat "$SYNC/prompt-implement-ENG-2")" "Make it blue"
  run -0 mk agent-queue
  has "$output" "held  ENG-3"
  has "$output" "1 ticket, 0 done"
  mk agent-requeue N=3
  same "$(queue_field ENG-3 state)" ready

  LINEAR_API_KEY=lin_api_wrong run -2 mk agent-queue
  has "$output" "Linear refused LINEAR_API_KEY"
}
