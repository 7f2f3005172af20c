#!/usr/bin/env bats
# Carrying on after a stop or a crash.

load support/project

setup() {
  new_project
  ticket 1
}

teardown() { stop_launcher; }

crash() {
  kill -KILL "$PID"
  wait "$PID" || true
}

# Runs the launcher with a git that kills it just before, or just after, the first command that has these words.
crash_at() {
  mkdir -p "$SYNC/bin"
  cat >"$SYNC/bin/git" <<SH
#!/bin/sh
case "\$*" in *"$2"*) ;; *) exec $(command -v git) "\$@" ;; esac
[ $1 = before ] || $(command -v git) "\$@"
kill -KILL "\$(ls $PROJECT/.git/nightcrew/locks | sed -n 's/^launcher@\([0-9]*\).*/\1/p')"
exit 1
SH
  chmod +x "$SYNC/bin/git"
  PATH=$SYNC/bin:$PATH run -137 kit_script run.ts
}

all_tidy() {
  same "$(landed)" 1
  has "$(cat tickets/1-work.md)" "status: done"
  same "$(git branch --list 'agent/*')" ""
  same "$(find "$HOME/.cache" -path '*/sandboxes/*' -prune && find .git/nightcrew/{tmp,locks} -mindepth 1)" ""
}

@test "promise 6: a stop or a kill in the middle of a pass keeps its commits and edits" {
  agent <<'SH'
  implement:1)
    if [ -f edit2.txt ]; then save 1.txt ok; exit; fi
    [ -f edit1.txt ] && n=2 || n=1
    save "commit$n.txt" ok && echo ok >"edit$n.txt" && reached "working$n" && wait_for never ;;
SH
  in_background start.ts FOREGROUND=1
  eventually test -f "$SYNC/working1"
  mk agent-stop
  wait "$PID"
  git cat-file -e agent/1:edit1.txt

  in_background run.ts
  eventually test -f "$SYNC/working2"
  crash
  mk agent-run AGENT_REPAIRS=0
  same "$(git ls-files '*.txt' | xargs)" "1.txt commit1.txt commit2.txt edit1.txt edit2.txt hello.txt"
  has "$(cat "$SYNC/prompt-implement-1")" "An earlier pass was cut short"
  all_tidy
}

@test "promise 6: crashes after a pass, before the base moves and before the branch is deleted repeat nothing, even with a torn journal" {
  crash_at before "index-pack --stdin --strict"
  same "$(passes)" implement:1

  crash_at before "merge -q --ff-only"
  has "$(cat tickets/1-work.md)" "status: ready-for-agent"
  printf '{"v":1,"type":"pa' >>.git/nightcrew/journal.jsonl

  crash_at before "update-ref -d refs/heads/agent/1"
  mk agent-run
  same "$(passes)" "implement:1 review:1"
  has "$(mk agent-report)" "1  Ticket 1"
  all_tidy
}

@test "promise 6: a crash just after the base moves is finished by the next start, follow-ups included" {
  agent <<<'implement:1) save 1.txt ok && report "{\"status\": \"done\", \"followups\": [{\"title\": \"More\"}]}" ;;'
  setting AGENT_MERGE=squash
  crash_at after "merge -q --ff-only"
  git rev-parse -q --verify agent/1
  mk agent-run && mk agent-run
  same "$(passes)" "implement:1 review:1"
  same "$(echo tickets/*)" "tickets/1-work.md tickets/2-more.md"
  all_tidy
}

@test "promise 6: with the state folder gone, git still keeps a ticket from landing twice" {
  crash_at after "merge -q --ff-only"
  rm -rf .git/nightcrew
  mk agent-run
  same "$(passes)" "implement:1 review:1"
  mkdir -p .git/nightcrew/tmp
  all_tidy
}

@test "promise 5: a commit that takes back part of a squashed landing keeps its branch" {
  agent <<<'implement:1) save 1.txt ok && save 2.txt ok ;;'
  setting AGENT_MERGE=squash
  crash_at after "merge -q --ff-only"
  git worktree add -q "$SYNC/mine" agent/1
  git -C "$SYNC/mine" revert --no-edit HEAD
  git worktree remove "$SYNC/mine"
  mk agent-run
  has "$(git log -1 --format=%s agent/1)" Revert
}

@test "promise 7: an agent that fills the disk stops no other ticket" {
  mkdir "$HOME/.cache"
  mount -t tmpfs -o size=64m full "$HOME/.cache" || skip "it takes root to mount a small disk"
  echo build/ >>.gitignore && git commit -qam "Ignore builds"
  ticket 2 && ticket 3
  agent <<'SH'
  implement:1) save 1.txt ok && mkdir build && head -c 60M /dev/zero >build/out ;;
  implement:2) head -c 60M /dev/zero >out && truncate -s 1G out ;;
SH
  run mk agent-run AGENT_CONCURRENCY=1 AGENT_GATE_SLOTS=1
  umount -l "$HOME/.cache"
  same "$(landed)" "1 3"
  has "$(queue_field 2 reason)" "filled the disk"
}

@test "a journal from a newer kit is refused, and left as it is" {
  mkdir .git/nightcrew && echo '{"v":2,"type":"run"}' >.git/nightcrew/journal.jsonl
  run ! mk agent-run
  has "$output" "written by a newer Nightcrew"
  same "$(cat .git/nightcrew/journal.jsonl)" '{"v":2,"type":"run"}'
}
