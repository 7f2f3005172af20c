#!/usr/bin/env bats
# The progress log and the docs gate in whole runs. test/records.test.ts has their cases.
# shellcheck disable=SC2016 # the backticks are Markdown

load support/project
load support/engines
load support/github/fake
load support/pulls

teardown() { leave_backend; }

logged() { remote show "$1:logs/progress.md" 2>/dev/null | sed -n 's/^## Ticket \([0-9]*\):.*/\1/p' | xargs; }
merge() { api PUT "pulls/$(api GET "pulls?head=acme:agent/$1" '' 'it[0].number')/merge" '{}'; }
carriers() { for id in "$@"; do [[ " $(logged "agent/$id") " != *" $id "* ]] || echo "$id"; done | xargs; }

@test "promise 1: one pull request at a time carries entries, and all reach GitHub in a gated tree, whoever merges" {
  pull_project
  ticket 2 && ticket 3
  setting AGENT_PROGRESS_LOG=logs/progress.md 'AGENT_DOCS_GATE=src/*' "GATE_TEST=git rev-parse 'HEAD^{tree}' >>$SYNC/trees"
  agent <<'ARMS'
  implement:1) save src/cart/a.js a; report '{"status": "done", "output": {"what": "A cart.", "why": "To shop."}}' ;;
  repair:1) save docs/codebase/cart.md Cart ;;
ARMS
  mk agent-run AGENT_SELF_MERGE=never
  has "$(cat "$SYNC/prompt-implement-1")" 'for the entry in `logs/progress.md`'
  has "$(cat "$SYNC/prompt-implement-1")" '- src/*'
  has "$(cat "$SYNC/prompt-repair-1")" "src/cart changed: write docs/codebase/cart.md"
  has "$(cat "$SYNC/prompt-repair-1")" "A new page follows docs/codebase/_template.md"
  first=$(carriers 1 2 3)
  same "${#first}" 1

  merge "$first"
  mk agent-run AGENT_SELF_MERGE=never
  read -r a b <<<"$(tr -d "$first" <<<"1 2 3")"
  second=$(carriers "$a" "$b")
  same "${#second}" 1

  third=$((6 - first - second))
  merge "$third"
  green
  mk agent-run
  same "$(logged main)" "$first $third $second"
  has "$(remote show main:logs/progress.md)" "**What:** A cart."
  has "$(cat "$SYNC/trees")" "$(remote rev-parse 'main^{tree}')"
  same "$(grep -c review "$SYNC/passes")" 4
  has "$(cat .git/nightcrew/daily/*.log)" "[1] red: docs gate, write docs/codebase/cart.md"
}
