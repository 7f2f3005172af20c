#!/usr/bin/env bats
# History that is rewritten under a ticket, by the user or by its agent.

load support/project

setup() {
  new_project
  ticket 1 && commit
  echo dropped >dropped.txt && echo dropped >hello.txt && commit "Dropped"
}

drop() { git reset -q --hard HEAD^; }

landed_without_the_dropped_commit() {
  same "$(landed)" 1
  lacks "$(git log --format=%s main)" Dropped
  [ ! -e dropped.txt ]
}

@test "promise 5: a commit dropped after the branch was begun is not taken for its work" {
  mk agent-spawn N=1
  drop
  mk agent-run
  landed_without_the_dropped_commit
}

@test "promise 5: a commit dropped before a repair does not come back" {
  agent <<<'repair:1) save more.txt more ;;'
  mk agent-implement N=1
  drop
  mk agent-repair N=1
  mk agent-run
  landed_without_the_dropped_commit
  same "$(cat 1.txt more.txt | xargs)" "implement more"
}

@test "promise 5: work that conflicts once a commit is dropped is kept until a resolve settles it" {
  agent <<'EOF2'
  implement:1) save hello.txt mine ;;
  resolve:1) [ ! -e "$SYNC/able" ] || save hello.txt settled ;;
EOF2
  mk agent-implement N=1
  work=$(git rev-parse agent/1)
  drop
  run -2 kit_script run.ts N=1
  same "$(git rev-parse agent/1)" "$work"
  touch "$SYNC/able"
  mk agent-requeue N=1
  mk agent-run
  landed_without_the_dropped_commit
  same "$(cat hello.txt)" settled
}

@test "an agent that leaves its branch or stops mid-rebase still lands, and one that rewrites the base is held" {
  agent <<'EOF2'
  implement:1) git checkout -q main; save 1.txt one; git tag v1; git branch -f mine ;;
  implement:2) save 2.txt two; git rebase -q --exec false HEAD^ ;;
  implement:3) echo three >3.txt; git add -A; git commit -q --amend -m Rewritten; git branch -f main ;;
EOF2
  ticket 2 && ticket 3 && commit
  git branch mine
  start=$(git rev-parse main)
  mk agent-run
  same "$(landed | xargs -n 1 | sort | xargs)" "1 2"
  same "$(git rev-parse mine main~2 | xargs)" "$start $start"
  same "$(git tag)" ""
  has "$(queue_field 3 reason)" "rewrote the base's history; its work is on agent/3-"
  same "$(git show "$(git for-each-ref --format='%(refname)' 'refs/heads/agent/3-*'):3.txt")" three
}
