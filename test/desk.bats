#!/usr/bin/env bats
# shellcheck disable=SC2016 # the sandbox's shell expands these
# make agent-shell, agent-up and agent-down.

load support/project
load support/engines
load support/runtimes

setup() {
  new_project
  ticket 1
  commit
}

teardown() {
  [ -z "${SCREEN-}" ] || tmux -S "$SCREEN" kill-server 2>/dev/null || true
  [ ! -f "$PROJECT/.git/nightcrew/desks/1.json" ] || mk agent-down N=1 DISCARD=1
  leave_backend
}

in_shell() { kit_script desk/shell.ts N=1 <<<"$1"; }
desk() { sed -E "s/.*\"$1\":\"([^\"]*)\".*/\1/" .git/nightcrew/desks/1.json; }
is_down() { ! compgen -G '.git/nightcrew/locks/desk-1@*'; }
besides() { git for-each-ref --format='%(refname:short)' 'refs/heads/agent/1-*'; }
serves() { [ "$(node -e 'http.get(process.argv[1], (res) => res.pipe(process.stdout))' "$1")" = "$2" ]; }

# A shell that stays open until $SYNC/leave exists.
open_shell() {
  in_shell "$1; touch $SYNC/open; until [ -e $SYNC/leave ]; do sleep 0.1; done" >"$SYNC/shell" 2>&1 3>&- &
  eventually test -e "$SYNC/open"
}

# on_screen ARGUMENTS opens agent-shell in tmux, and then says whether the terminal is as it was.
on_screen() {
  command -v tmux >/dev/null || skip "needs tmux"
  SCREEN=$BATS_TEST_TMPDIR/tmux
  tmux -S "$SCREEN" -f /dev/null new -d -x 100 -y 30 \
    "was=\$(stty -g); REPO='$PROJECT' bash '$KIT/scripts/exec.sh' desk/shell.ts N=1 $*; echo ended \$?; [ \$was = \$(stty -g) ] && echo restored; cat" 3>&-
}
keys() { tmux -S "$SCREEN" send-keys "$@"; }
shows() { tmux -S "$SCREEN" capture-pane -p | tee "$SYNC/out" | grep -qE "$1"; }

@test "a desk serves the branch's newest work, holds up no pass, keeps a shell's commits for review, and ends with its ticket" {
  echo 'require("http").createServer((_, res) => res.end(require("fs").readdirSync(".").filter((f) => /^\d/.test(f)).join())).listen(process.env.PORT)' >app.cjs
  commit
  setting "AGENT_DEV=node app.cjs" "AGENT_DEV_PORT=$(node -e 'const s = net.createServer().listen(0, "127.0.0.1", () => { process.stdout.write(`${s.address().port}`); s.close(); })')"
  run -0 mk agent-up N=1
  url=$(desk url)
  has "$output" "AGENT_DEV  $url"
  has "$(ls -ld "$(dirname "$(desk socket)")")" drwx------

  mk agent-run DRY_RUN=1
  eventually serves "$url" 1.txt
  run -7 --separate-stderr in_shell 'cat 1.txt; echo oops >/dev/stderr; echo mine >mine.txt; exit 7'
  same "$output" implement
  # shellcheck disable=SC2154 # `run` sets it
  has "$stderr" oops

  mk agent-run
  same "$(passes) $(git show main:mine.txt)" "implement:1 review:1 review:1 mine"
  eventually is_down
  run ! mk agent-up N=1
  has "$output" "ticket 1 has landed"
}

@test "an open shell keeps agents off, a second one leaves its edits alone, and a branch that moved is merged" {
  open_shell 'echo half >half.txt'
  same "$(queue_field 1 state)" working
  git switch -qc agent/1 && echo host >host.txt && commit && git switch -q main
  in_shell 'echo two >two.txt && git add two.txt && git commit -qm Two'
  same "$(git diff --name-only main agent/1 | xargs)" "host.txt two.txt"
  touch "$SYNC/leave" && wait $!
  same "$(git diff --name-only main agent/1 | xargs)" "half.txt host.txt two.txt"
}

@test "a failed setup leaves nothing up, and a branch that changes what setup reads gets a fresh sandbox from the same desk" {
  run ! mk agent-up N=1 AGENT_SETUP=false
  has "$output" "setup failed"
  eventually is_down

  setting "AGENT_SETUP=cp package.json ~/installed || true"
  mk agent-up N=1
  owner=$(desk owner)
  git switch -qc agent/1 && echo '{}' >package.json && commit && git switch -q main
  run -0 --separate-stderr in_shell 'cat ~/installed'
  same "$output $(desk owner)" "{} $owner"
}

@test "commits made during a pass wait beside the branch, and join it afterwards" {
  agent <<<'implement:1) reached pass; wait_for go; save 1.txt agent ;;'
  in_background steps/implement.ts N=1
  eventually test -e "$SYNC/pass"
  run -0 in_shell 'echo mine >mine.txt'
  has "$output" "your work is on $(besides), since the ticket is being worked right now"
  touch "$SYNC/go" && wait "$PID"
  eventually git cat-file -e agent/1:mine.txt
  run -0 mk agent-down N=1
  same "$(git diff --name-only main agent/1 | xargs) [$(besides)]" "1.txt mine.txt []"
}

@test "promise 6: the edits and stashes in a killed desk's sandbox are saved" {
  open_shell 'echo stashed >hello.txt; git stash -q; echo edit >edit.txt'
  kill -9 "$(desk owner | cut -d- -f1)"
  eventually grep 'the desk died' "$SYNC/shell"
  mk agent-clean
  same "$(git show agent/1:edit.txt) $(git show "$(besides)^2:hello.txt")" "edit stashed"
}

@test "promise 3: a secret is refused, its sandbox outlasts the idle stop and a sweep, and the work can be put right" {
  export GH_TOKEN=made-up-token-0123456789
  setting AGENT_SHELL_TIMEOUT=3
  run -1 in_shell "echo $GH_TOKEN >token.txt; echo good >good.txt"
  has "$output" "contain one of your secrets"
  eventually is_down
  mk agent-clean
  run -1 git rev-parse -q --verify agent/1

  # The idle stop ends this shell.
  run -1 in_shell 'git rm -q token.txt && git commit -q --amend -m Good; echo late >late.txt; sleep 60'
  has "$output" "idle for 3 s"
  eventually is_down
  same "$(git diff --name-only main agent/1 | xargs)" "good.txt late.txt"
}

@test "a terminal in Docker has job control and follows the window, and the user's is put back" {
  use_backend docker
  on_screen
  eventually shows 'workspace \$'
  keys 'echo be""gun; sleep 100' Enter
  eventually shows '^begun'
  keys C-z
  eventually shows Stopped
  tmux -S "$SCREEN" resize-window -x 90 -y 25
  keys 'until [ "$(stty size)" = "25 90" ]; do sleep 0.1; done; kill -9 %1; wait; stty size | tee size.txt; exit 5' Enter
  eventually shows restored
  shows 'ended 5'
  same "$(git show agent/1:size.txt)" "25 90"
}

@test "promise 3: AGENT=1 opens Claude Code with no prompt and no key, and is metered" {
  use_backend bwrap
  use_clis
  echo 'env | grep -c "made-up-key-[0]123" >keys.txt' >work.sh
  commit
  model && use_runtime claude
  on_screen AGENT=1
  eventually shows 'bypass permissions on'
  keys 'Do it'
  eventually shows 'Do it'
  keys Enter
  eventually shows 'All done'
  mk agent-down N=1
  eventually shows restored
  same "$(git show agent/1:keys.txt)" 0
  recorded_what_was_served
}
