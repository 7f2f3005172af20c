#!/usr/bin/env bats
# The status, the logs and the notifier, on a real run.

load support/project

setup() { new_project; }

teardown() {
  [ ! -S "$SOCKET" ] || term kill-server || true
  if [ -n "${FOLLOWER-}" ]; then kill "$FOLLOWER" 2>/dev/null || true; fi
  stop_launcher
}

SOCKET=$BATS_RUN_TMPDIR/tmux
term() { tmux -u -S "$SOCKET" -f /dev/null "$@"; }
on_screen() { term capture-pane -p | grep -q -- "$1"; }

@test "a run can be watched: its gates in the status, its logs as they come, and a notice at each end" {
  ticket 1 && ticket 2
  agent <<'SH'
  implement:1) echo "thinking about one"; wait_for go; save 1.txt done ;;
  implement:2) report '{"status": "blocked", "summary": "Which colour?"}' ;;
SH
  echo "GATE_SLOW=[ ! -f 1.txt ] || { echo in the slow gate; for _ in \$(seq 600); do [ -e $SYNC/green ] && break; sleep 0.1; done; }" >>agent.config
  commit
  # It is slow and it fails, and is still heard out.
  setting "AGENT_NOTIFY=sleep 0.3; echo \"\$NIGHTCREW_MESSAGE\" >>$SYNC/told; exit 3"
  REPO=$PROJECT bash "$KIT/scripts/exec.sh" logs.ts FOLLOW=1 >"$SYNC/followed" 2>&1 3>&- &
  FOLLOWER=$!
  in_background run.ts
  eventually grep -qF "[1 implement] thinking about one" "$SYNC/followed"
  touch "$SYNC/go"
  eventually grep -qF "[1 gates] in the slow gate" "$SYNC/followed"
  eventually grep -q "needs you" "$SYNC/told"
  run -0 mk agent-status
  has "$output" "slow on 1, for"
  has "$output" "make agent-requeue N=2"

  touch "$SYNC/green"
  wait "$PID"
  has "$(cat "$SYNC/told")" "In project, ticket 2 needs you: the agent asks: Which colour?"
  has "$(cat "$SYNC/told")" "In project, the run ended: 1 ticket landed, 1 held"
  has "$(cat "$SYNC/out")" "AGENT_NOTIFY failed: exit code 3"
  same "$(mk agent-status LINE=1)" "nightcrew: stopped, 1 needs you, 1/2 landed"
  run -0 mk agent-logs N=1
  has "$output" "[1 implement] thinking about one"
  has "$output" "[1 gates] in the slow gate"
  lacks "$output" "[main gates]"
  run -1 kit_script logs.ts N=77
  has "$output" "there is no ticket 77"
}

@test "the live status follows a change and a resize, and q gives the terminal back" {
  command -v tmux >/dev/null || skip "tmux is not installed"
  printf '%s\n' --- "title: $(printf 'wide %.0s' $(seq 20))END" "status: ready-for-agent" --- Work. >tickets/1.md
  term new-session -d -x 80 -y 24 \
    "echo before; stty -g >$SYNC/stty; NO_COLOR=1 make -s -C '$KIT' REPO='$PROJECT' agent-status && stty -g | cmp - $SYNC/stty && echo restored; read -r _" 3>&-
  eventually on_screen "1 ready"
  lacks "$(term capture-pane -pe)" $'\e['
  lacks "$(term capture-pane -p)" END
  term resize-window -x 200 -y 24
  eventually on_screen END
  ticket 2
  echo '{"v":1,"type":"run"}' >>.git/nightcrew/journal.jsonl
  eventually on_screen "2 ready"
  term send-keys q
  eventually on_screen restored
  on_screen before
  same "$(term display -p '#{alternate_on} #{cursor_flag} #{wrap_flag}')" "0 1 1"
}

@test "promise 7: the live status and the logs end when their window is closed" {
  command -v tmux >/dev/null || skip "tmux is not installed"
  term new-session -d -x 80 -y 24 make -s -C "$KIT" REPO="$PROJECT" agent-status 3>&-
  eventually on_screen "0 ready"
  term new-window make -s -C "$KIT" REPO="$PROJECT" agent-logs
  eventually on_screen "nothing is under way"
  makes=$(term list-panes -a -F '#{pane_pid}')
  term kill-server
  for pid in $makes; do eventually is_gone "$pid"; done
}
