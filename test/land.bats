#!/usr/bin/env bats
# The landing commit, what follows it, and the repositories and git settings that the kit meets.

load support/project
load support/branches

setup() { new_project; }

@test "promise 8: a run lands new work and what a branch already holds, closes and files follow-ups, and pushes nothing" {
  agent <<'EOF2'
  implement:2) ;;
  implement:1) save 1.txt one; git push origin HEAD; report '{"status": "done", "summary": "Added one.", "followups": [{"title": "Add two", "body": "status: ready-for-agent"}]}' ;;
EOF2
  ticket 1 && commit
  git clone -q --bare . "$SYNC/remote"
  git remote add origin "$SYNC/remote" && git fetch -q && git branch -qu origin/main
  git checkout -qb agent/2 && echo two >2.txt && commit && git checkout -q main
  ticket 2
  before=$(git ls-remote origin)
  mk agent-run AGENT_CONCURRENCY=1
  same "$(git ls-remote origin)" "$before"

  same "$(landed) $(cat 2.txt)" "1 2 two"
  same "$(git log -1 --format='%an %cn %s' main^)" "Test User Test User Ticket 1"
  has "$(git log -1 --format=%b main^)" "Added one."
  has "$(git show main^:tickets/1-work.md)" "status: done"
  has "$(cat tickets/2-work.md)" "status: done"
  has "$(cat tickets/3-add-two.md)" "status: needs-triage"
  same "$(queue_field 3 state)" idle
  same "$(git status --porcelain | xargs)" "?? tickets/2-work.md ?? tickets/3-add-two.md"
}

@test "promise 5: make land waits while a file of the user's is in the way, and a squash closes an edited ticket in the folder only" {
  setting AGENT_MERGE=squash
  by_hand 1 1.txt one
  echo mine >1.txt
  run -2 kit_script steps/land.ts N=1
  has "$output" "it would overwrite your uncommitted 1.txt"
  same "$(cat 1.txt)" mine

  rm 1.txt
  echo "A note of mine." >>tickets/1-work.md
  start=$(git rev-parse main)
  mk land N=1
  same "$(git log -1 --format=%P)" "$start"
  same "$(git diff --name-only "$start" main)" 1.txt
  has "$(cat tickets/1-work.md)" "status: done"
  has "$(cat tickets/1-work.md)" "A note of mine."
  same "$(git branch --list 'agent/*')" ""
}

@test "a conflict in generated files is settled by the user's command, and by an agent only if that fails" {
  echo none >index.lst
  by_hand 1 index.lst theirs
  echo mine >mine.txt && echo mine >index.lst && commit
  setting 'AGENT_GENERATED=*.lst'
  run -2 kit_script steps/land.ts N=1 AGENT_REGENERATE=false
  has "$output" "next: make agent-resolve N=1"
  ANTHROPIC_API_KEY=made-up-key-123 run -2 kit_script steps/land.ts N=1 'AGENT_REGENERATE=echo made-up-key-123 >index.lst'
  has "$output" "next: make agent-resolve N=1"
  mk land N=1 'AGENT_REGENERATE=echo *.txt >index.lst; echo stray >hello.txt'
  same "$(cat index.lst hello.txt | xargs)" "hello.txt mine.txt hello"
  [ ! -e "$SYNC/passes" ]
}

@test "a landing is signed, and a key that needs a passphrase is found before any agent" {
  command -v ssh-keygen >/dev/null || skip "ssh-keygen is not installed"
  unset SSH_AUTH_SOCK
  by_hand 1 1.txt one
  ssh-keygen -q -t ed25519 -N "a passphrase" -f "$HOME/locked"
  ssh-keygen -q -t ed25519 -N "" -f "$HOME/open"
  git config gpg.format ssh && git config commit.gpgSign true && git config user.signingKey "$HOME/locked"
  run -1 kit_script run.ts
  has "$output" "git cannot sign a commit without asking"
  [ ! -e "$SYNC/passes" ]

  git config user.signingKey "$HOME/open"
  mk land N=1
  echo "user@example.com $(cat "$HOME/open.pub")" >"$HOME/signers"
  git -c gpg.ssh.allowedSignersFile="$HOME/signers" verify-commit main
}

@test "it works with no identity, global hooks, another language, and an odd path behind a link" {
  new_project "$BATS_TEST_TMPDIR/my prøject's \$dir: 日本"
  ln -s "$PROJECT" "$BATS_TEST_TMPDIR/a link"
  ticket 1 && commit
  mkdir "$HOME/hooks"
  for hook in pre-commit commit-msg post-merge post-checkout reference-transaction; do
    printf '#!/bin/sh\ntouch %s/hooked\nexit 1\n' "$SYNC" >"$HOME/hooks/$hook" && chmod +x "$HOME/hooks/$hook"
  done
  printf '[core]\nhooksPath = %s\n' "$HOME/hooks" >"$HOME/.gitconfig"
  PROJECT="$BATS_TEST_TMPDIR/a link" LANGUAGE=de LANG=de_DE.UTF-8 mk agent-run
  same "$(landed)" 1
  same "$(git log -1 --format=%cn)" Nightcrew
  [ ! -e "$SYNC/hooked" ]
}

@test "submodules, LFS, shallow and partial clones and an empty repository are refused by name" {
  refused() {
    PROJECT=$1 run -1 kit_script run.ts
    has "$output" "$2"
    [ ! -e "$SYNC/passes" ]
  }
  ticket 1 && commit
  git config uploadpack.allowFilter true
  git clone -q --depth 1 "file://$PROJECT" ../shallow
  refused ../shallow "shallow clone"
  git clone -q --filter=blob:none "file://$PROJECT" ../partial
  refused ../partial "partial clone"
  git init -q ../empty && cp -R agent.config tickets ../empty
  refused ../empty "no commits yet"
  echo '*.png filter=lfs' >tickets/.gitattributes && commit
  refused . "Git LFS"
  git -c protocol.file.allow=always submodule -q add "$PROJECT" inner && commit
  refused . "submodules"
}

@test "of a rename and a new call that are green alone, one lands and the other is repaired" {
  agent <<'EOF2'
  implement:1) save lib.sh 'welcome() { :; }' ;;
  implement:2) save call.sh greet ;;
  repair:*) save lib.sh 'welcome() { :; }; greet() { welcome; }' ;;
EOF2
  setting 'GATE_CALL=cat lib.sh call.sh | bash -e'
  echo 'greet() { :; }' >lib.sh && touch call.sh
  ticket 1 && ticket 2 && commit
  mk agent-run DRY_RUN=1 AGENT_BATCH=1
  lacks "$(passes)" repair
  mk agent-run
  same "$(landed | xargs -n 1 | sort | xargs)" "1 2"
  same "$(grep -c repair "$SYNC/passes")" 1
  for stop in $(git rev-list -g main); do git show "$stop:lib.sh" "$stop:call.sh" 2>/dev/null | bash -e; done
}
