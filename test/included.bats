#!/usr/bin/env bats
# The stub that a project's Makefile includes, with the kit's real Makefile behind it and a script that only reports.
# shellcheck disable=SC2016 # dollar signs are meant to stay as typed

load support/project

setup() {
  scratch_home
  mkdir -p "$BATS_TEST_TMPDIR/Ann's shop/.nightcrew/scripts"
  cd "$BATS_TEST_TMPDIR/Ann's shop" || return
  cp "$KIT/Makefile" .nightcrew
  cp "$KIT/templates/copy/nightcrew.mk.in" .nightcrew/nightcrew.mk
  echo 'echo "kit $1 [${N-}] [${REPO-}] [${NOTE-}] [${ANTHROPIC_API_KEY-}]"' >.nightcrew/scripts/exec.sh
}

theirs() { printf '%s\n' "$@" '-include .nightcrew/nightcrew.mk' >Makefile; }

@test "the project keeps its default goal, its help and its implicit rules" {
  theirs 'first: ; @echo $(MAKEFILE_LIST) $(filter .nightcrew%,$(.VARIABLES))' 'help: ; @echo my help' '%: %.in ; @echo made $@'
  same "$(make --warn-undefined-variables 2>&1)" Makefile
  same "$(make help)" "my help"
  touch language.in agent-server.in
  same "$(make language agent-server | xargs)" "made language made agent-server"
  theirs 'A = 1'
  run ! make
  has "$output" "No targets"
  theirs '-include .nightcrew/nightcrew.mk' 'later: ; @echo later'
  same "$(make)" later
}

@test "on a clash theirs wins, with its variables and no warning" {
  theirs 'export REPO = mine' 'land: ; @echo "my land $$N $$REPO"' 'gates: lint' 'lint: ; @echo my lint' 'agent-%: ; @echo my $@'
  same "$(make land N=3 2>&1)" "my land 3 mine"
  same "$(make gates 2>&1)" "my lint"
  same "$(make lint land 2>&1 | xargs)" "my lint my land mine"
  same "$(make agent-run 2>&1)" "my agent-run"
}

@test "neither a match-anything rule nor a file of the same name stops a command" {
  mkdir gates && touch land agent-run sync-template
  theirs '%: force ; @echo caught $@' '.PHONY: force Makefile'
  for goal in gates land agent-run sync-template; do has "$(make $goal)" "kit "; done
  lacks "$(make gates)" "caught .nightcrew"
  same "$(make html)" "caught html"
  same "$(make -j4 agent-stop agent-start | cut -d' ' -f2 | xargs)" "stop.ts start.ts"
}

@test "only what was typed is passed on, and it stays text" {
  theirs 'N = 5' 'REPO = a/b' 'ANTHROPIC_API_KEY = from-their-env-file' 'export'
  same "$(make agent-run)" "kit run.ts [] [] [] []"
  note='costs $5 $(shell touch ran) $$ `x` "a"  it'\''s #1 \ 100%, a=b'$'\n''endef'
  same "$(make agent-requeue N='1 2' NOTE="$note")" "kit requeue.ts [1 2] [] [$note] []"
  theirs
  same "$(ANTHROPIC_API_KEY=mine NOTE=$note make agent-requeue N=1)" "kit requeue.ts [1] [] [$note] [mine]"
  [ ! -e ran ]
}

@test "a typo, an overridden N and make -n start no run" {
  theirs '%: ; @:' 'override N = 5'
  run ! make agent-run 12
  has "$output" "A ticket is given as N=12"
  lacks "$output" "kit run.ts"
  run ! make agent-run N=12
  has "$output" "your Makefile overrides N=12"
  lacks "$(make -n agent-run)" "kit run.ts"
}
