# shellcheck shell=bash
# For tests of landing that need no agent.

# by_hand ID FILE TEXT commits a ticket on main, and one file on its branch.
by_hand() {
  ticket "$1" && commit
  git checkout -qb "agent/$1"
  echo "$3" >"$2" && commit
  git checkout -q main
}

gate_runs() { grep -c . "$SYNC/gates"; }
