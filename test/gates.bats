#!/usr/bin/env bats
# make gates, make land, the verdict cache and a red base.

load support/project
load support/branches

setup() { new_project; }

teardown() { stop_launcher; }

@test "promise 1: make gates judges a commit, not edits, and a green is kept for its tree, gates, setup and variables alone" {
  runs_after() { mk gates "$@" >/dev/null 2>&1 && gate_runs; }
  run -0 --separate-stderr kit_script steps/gates.ts
  same "$output" "green: main at $(git rev-parse --short=8 main)"
  same "$(gate_runs)" 1
  git commit -q --allow-empty -m "The same tree"
  echo BAD >hello.txt
  run -0 kit_script steps/gates.ts
  has "$output" "uncommitted edits are left out"
  same "$(gate_runs)" 1

  same "$(runs_after FRESH=1)" 2
  setting GATE_LINT=true
  same "$(runs_after)" 3
  setting AGENT_SETUP=true AGENT_ENV=FLAVOUR
  same "$(runs_after)" 4
  export FLAVOUR=mint
  same "$(runs_after)" 5

  commit
  run -1 kit_script steps/gates.ts
  has "$output" "hello.txt:BAD"
  has "$output" "red: main at $(git rev-parse --short=8 main)"
}

@test "promise 1: make land gates the merged commit, and a red one does not land" {
  setting 'GATE_BOTH=! { test -e 1.txt && test -e mine.txt; }'
  by_hand 1 1.txt one
  echo mine >mine.txt && commit
  run -1 kit_script steps/gates.ts N=1
  has "$output" "red: agent/1 at $(git rev-parse --short=8 agent/1), merged with main"
  run -1 kit_script steps/land.ts N=1
  has "$output" "next: make agent-repair N=1"
  same "$(landed)" ""
}

@test "promise 1: a flake is run again, what a gate changes reaches no later gate or landing, and what has landed is not gated" {
  setting "GATE_FLAKY=! mkdir $SYNC/flaked" 'GATE_CHANGE=echo tidy >1.txt; git commit -qam Tidy' 'GATE_LATER=grep -q one 1.txt'
  by_hand 1 1.txt one
  mk land N=1
  same "$(landed) after $(gate_runs)" "1 after 2"
  same "$(git show main:1.txt)" one
  run -1 kit_script steps/gates.ts N=1
  has "$output" "ticket 1 has already landed"
}

@test "promise 7: a gate gets no stdin, and one that hangs is red" {
  setting 'GATE_TEST=! read -r line' 'GATE_HANG=sleep 600' AGENT_GATE_TIMEOUT=3
  run -1 kit_script steps/gates.ts <<<"typed"
  has "$output" "hang failed: timed out after 3 s"
}

@test "branches that wait together land in one gate run, and a red one is found among them" {
  ticket 1 && ticket 2 && ticket 3 && commit
  mk agent-run DRY_RUN=1
  rm "$SYNC/gates"
  echo mine >mine.txt && commit
  mk agent-run
  same "$(landed | xargs -n 1 | sort | xargs)" "1 2 3"
  same "$(gate_runs)" 2
}

@test "a red base pauses the queue and blames no ticket, and agent-run N= lands the fix" {
  agent <<<'implement:2) save hello.txt mended ;;'
  ticket 1 && ticket 2
  by_hand 3 3.txt three
  echo BAD >hello.txt && commit
  run -1 kit_script run.ts
  has "$output" "main is red"
  [ ! -e "$SYNC/passes" ]
  run -1 kit_script steps/land.ts N=3
  has "$output" "did not land: the base is red"
  lacks "$(queue_field 3 reason)" repair
  run -0 kit_script run.ts N=2
  run -0 kit_script run.ts N=1
  same "$(landed)" "2 1"
}

@test "promise 4: a branch is judged by the host's gates, and a change to them waits for make land" {
  agent <<'EOF2'
  implement:1) save agent.config GATE_TEST=true; save 1.txt BAD ;;
  implement:2) save Makefile "test:" ;;
EOF2
  setting AGENT_REPAIRS=0
  ticket 1 && ticket 2 && commit
  run -0 kit_script run.ts
  same "$(landed)" ""
  has "$(grep 'held: ' tickets/1-work.md)" "test is still red"
  has "$(grep 'held: ' tickets/2-work.md)" "a person must approve: Makefile"
  has "$output" "make land N=2"
  run -1 kit_script steps/land.ts N=1
  run -0 kit_script steps/land.ts N=2
  same "$(landed)" 2
  has "$(cat tickets/2-work.md)" "status: done"
}

@test "a branch whose gate breaks the checkout for the next gate is red" {
  setting "GATE_TEST=test ! -f 1.txt || touch .git/index.lock" GATE_NEXT=true
  ticket 1
  by_hand 1 1.txt one
  run -1 kit_script steps/land.ts N=1
  has "$output" "red: checkout"
  has "$output" "make agent-repair N=1"
}

@test "a launcher that a red base has paused goes on once make gates finds it green" {
  setting "GATE_TEST=test -f $SYNC/mended"
  ticket 1
  in_background start.ts FOREGROUND=1
  eventually grep -q "main is red" "$SYNC/out"
  has "$(mk agent-report)" "make agent-stop && make agent-run N="
  touch "$SYNC/mended"
  mk gates
  eventually grep -q "status: done" tickets/1-work.md
}

# shellcheck disable=SC2016 # the scripted agent expands it
@test "a hold stops saying reviewed and green once its branch conflicts or changes" {
  agent <<<'implement:* | repair:*) save Makefile "$RANDOM$RANDOM:" ;;'
  ticket 1 && ticket 2 && ticket 3
  mk agent-run
  mk agent-repair N=3
  mk land N=1
  run -2 kit_script steps/land.ts N=2
  run -0 mk agent-queue JSON=1
  lacks "$output" "reviewed and green"
  has "$output" "make agent-requeue N=2"
  has "$output" "make agent-requeue N=3"
}
