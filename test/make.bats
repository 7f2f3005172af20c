#!/usr/bin/env bats
# The Makefile and the scripts' arguments.
# shellcheck disable=SC2016 # dollar signs are meant to stay as typed

load support/project

setup() {
  new_project
  ticket 1
}

# A copy of the kit with no packages, in $COPY. tsx caches what it compiles by path, so the copies take turns in one place.
copy_kit() {
  COPY="$BATS_FILE_TMPDIR/Ann's  kit (new)"
  rm -rf "$COPY" && mkdir "$COPY"
  (cd "$KIT" && cp -R Makefile package.json package-lock.json tsconfig.json agents lib scripts "$COPY")
}

# stand_in NAME SCRIPT puts a program first on PATH.
stand_in() {
  mkdir -p "$SYNC/bin"
  printf '#!/bin/sh\n%s\n' "$2" >"$SYNC/bin/$1"
  chmod +x "$SYNC/bin/$1"
  PATH=$SYNC/bin:$PATH
}

@test "a note reaches the ticket as typed, and make runs none of it" {
  note='costs $5 $(shell touch '$SYNC'/ran) $$ `x` "a"  it'\''s #1 \ 100%, a=b'$'\n''endef'
  mk agent-requeue N='#1' NOTE="$note"
  has "$(cat tickets/1-work.md)" "$note"
  NOTE="again $note" mk agent-requeue N=1
  has "$(cat tickets/1-work.md)" "again $note"
  [ ! -e "$SYNC/ran" ]
}

@test "a typo never widens a run to the whole queue" {
  while IFS='|' read -r typed says; do
    run ! mk agent-run "$typed" </dev/null
    has "$output" "$says"
  done <<'CASES'
n=1|unknown argument n (did you mean N?)
DRYRUN=1|did you mean DRY_RUN?
DRY_RUN=maybe|DRY_RUN must be 1 or 0
N=|N needs a value
N=,|N needs a value
N=1 7|there is no ticket 7
REPO=|REPO needs a value
12|there is no command 12
name=1|unknown argument name
run=1|unknown argument run
GATE_TEST=true|read from agent.config only
AGENT_BACH=1|did you mean AGENT_BATCH?
CASES
  [ ! -e "$SYNC/passes" ]
}

@test "--help and unknown flags change nothing" {
  has "$(kit_script run.ts --help)" "Usage: make agent-run"
  has "$(kit_script requeue.ts N=1 NOTE=hello -h)" "Usage: make agent-requeue"
  mk agent-run --help
  run -1 kit_script run.ts --dry-run
  has "$output" 'unknown argument "--dry-run"'
  lacks "$(cat tickets/1-work.md)" hello
  [ ! -e .git/nightcrew ]
}

@test "a command with no dry run refuses DRY_RUN, however it is given" {
  mk agent-implement N=1
  run ! mk land N=1 DRY_RUN=1
  export DRY_RUN=1
  run ! mk land N=1
  has "$output" "this command has no dry run"
  same "$(landed)" ""
  mk agent-queue
}

@test "make -f works on the repository around the current folder, and REPO may be relative" {
  cd tickets
  has "$(make -f "$KIT/Makefile" agent-queue)" "Ticket 1"
  cd "$BATS_TEST_TMPDIR"
  has "$(make -f "$KIT/Makefile" agent-queue REPO=project)" "Ticket 1"
  run ! make -f "$KIT/Makefile" agent-queue REPO=nowhere
  has "$output" "nowhere does not exist"
}

@test "a fresh kit under an awkward path installs its packages once, and again when the lockfile changes" {
  copy_kit
  stand_in npm "echo \"\$*\" >>'$SYNC/npm'; echo added; mkdir -p node_modules; ln -sf '$KIT'/node_modules/* node_modules; touch node_modules/.package-lock.json"
  run -0 --separate-stderr make -f "$COPY/Makefile" agent-queue JSON=1
  same "$(node -p 'JSON.parse(process.argv[1]).tickets[0].id' "$output")" 1
  has "$(cat "$SYNC/npm")" "ci --omit=dev --ignore-scripts"
  make -C "$COPY" help
  same "$(grep -c . "$SYNC/npm")" 1
  echo >>"$COPY/package-lock.json"
  make -C "$COPY" help
  same "$(grep -c . "$SYNC/npm")" 2
}

@test "packages that were installed by hand are kept if they are current, and installed again if not" {
  copy_kit
  stand_in npm "echo \"\$*\" >>'$SYNC/npm'"
  mkdir "$COPY/node_modules" && ln -s "$KIT"/node_modules/* "$COPY/node_modules"
  cp "$KIT/node_modules/.package-lock.json" "$COPY/node_modules"
  make -C "$COPY" help
  [ ! -e "$SYNC/npm" ]
  rm "$COPY/node_modules/.installed-lock.json"
  echo '{"packages": {}}' >"$COPY/node_modules/.package-lock.json"
  make -C "$COPY" help
  has "$(cat "$SYNC/npm")" "ci "
}

@test "a failed install, an old git and an old Node each end in one clear line" {
  copy_kit
  stand_in npm "exit 1"
  run -1 bash "$COPY/scripts/exec.sh" help.ts
  has "${lines[1]}" "nightcrew: npm ci failed"
  stand_in git "echo 'git version 2.34.1 (Apple Git-1)'"
  run -1 kit_script run.ts
  same "$output" "nightcrew: git 2.34.1 is too old; install git 2.38 or later"
  stand_in node "echo v18.19.0"
  run -1 kit_script run.ts
  same "$output" "nightcrew: Node v18.19.0 is too old; install Node 20.12 or later"
}

@test "make help lists every target, in the words of its script's header" {
  run -0 mk
  while read -r target; do has "$output" "  $target "; done < <(sed -n '/^## /,$s/^\([a-z-]*\): .*(run).*/\1/p' "$KIT/Makefile")

  copy_kit
  ln -s "$KIT/node_modules" "$COPY/node_modules"
  printf '%s\n' '// Summary: Say hello' '// Usage: make agent-hello [TO=<name>]' >"$COPY/scripts/hello.ts"
  printf '\n## Mine\nagent-hello: ; $(run) hello.ts' >>"$COPY/Makefile"
  has "$(make -C "$COPY" help)" "agent-hello [TO=<name>]  Say hello"
}
