#!/usr/bin/env bats
# make demo, as a newcomer runs it.

load support/project
load support/engines

setup() {
  scratch_home
  rm "$HOME/.gitconfig"
  export TMPDIR=$BATS_TEST_TMPDIR
}
teardown() { leave_backend; }

shows_every_path() {
  run -0 make -s -C "$KIT" demo
  has "$output" "That was the real loop, in the $1 sandbox"
  PROJECT=$(sed -n 's/^ *make agent-queue REPO=//p' <<<"$output")
  same "$(landed | xargs -n 1 | sort | xargs)" "1 2 3 4 5 6 7 8"

  # Ticket 2 waits for its blocker, 3 is red, and 4 is sent back by its review.
  lacks "${output%%\[1\] landed*}" "[2] implement"
  has "${output#*\[3\] red: }" "[3] repair done"
  has "${output#*\[4\] review changes}" "[4] repair done"
  # Of 5 and 6, and of 7 and 8, it is the second to land that has more to do.
  same "$(grep -c '\[[56]\] resolve done' <<<"$output")" 1
  same "$(grep -c '\[[78]\] repair done' <<<"$output")" 1
  same "$(queue_field 9 state)" held

  (cd "$PROJECT" && node --test >/dev/null)
  has "$(mk land N=9)" "ticket 9 landed"
}

@test "the demo shows a blocker, a repair, a review, a conflict, a jointly red pair and a hold, with no engine" {
  bare_path
  shows_every_path none
}

@test "the demo uses a sandbox that needs no download, and passes over an engine that lacks the image" {
  bwrap --unshare-all --ro-bind / / --proc /proc true 2>/dev/null || skip "needs bubblewrap"
  bare_path bwrap
  program docker <<<"echo \"\$1 \$2\" >>$SYNC/docker; exit 1"
  shows_every_path bwrap
  same "$(cat "$SYNC/docker")" "image inspect"
}
