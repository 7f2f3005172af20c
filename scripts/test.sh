#!/usr/bin/env bash
# Summary: Run the kit's tests, and list any that this machine has to skip
# Usage: make test [ONLY=<part of a file's name>] [LONG=1] [NO_SKIP=1]
# Tests that are tagged "long" run only with LONG=1 or ONLY=.
set -euo pipefail

results=$(mktemp -d)
trap 'rm -rf "$results"' EXIT

export LONG=${LONG-}${ONLY-}

# Every file reports in TAP, and several run at once.
run_file() {
  local tap=$1/${2##*/}.tap started=$SECONDS tags='--filter-tags !long'
  [ -z "$LONG" ] || tags=
  [ -n "$LONG" ] || ! grep -q '^# bats file_tags=long' "$2" || return 0
  # shellcheck disable=SC2086 # two words, or none
  case $2 in
    *.bats) node_modules/bats/bin/bats --tap --print-output-on-failure $tags "$2" ;;
    *) node --import tsx --test-reporter=tap "$2" ;;
  esac >"$tap" 2>&1 </dev/null || grep -q '^ *not ok' "$tap" || echo "not ok - $2 did not run to its end" >>"$tap"
  if grep -q '^ *not ok' "$tap"; then grep -v '^ *ok ' "$tap"; fi
  echo "$2: $(grep -c '^ *ok ' "$tap") ok, $(grep -c '^ *not ok' "$tap") not ok, $((SECONDS - started)) s"
}
export -f run_file

# The slow kind goes first, so that no core is left idle at the end.
files=$(for kind in bats test.ts; do find test -maxdepth 1 -name "*.$kind" -name "*${ONLY-}*" | sort; done)
[ -n "$files" ] || { echo "nightcrew: no test file matches ${ONLY-}" >&2 && exit 1; }
# shellcheck disable=SC2016 # the inner shell expands these
echo "$files" | xargs -n 1 -P $(($(getconf _NPROCESSORS_ONLN) + 1)) bash -c 'run_file "$0" "$1"' "$results"

tally() { cat "$results"/*.tap | grep -ciE "$1" || true; }
failed=$(tally '^ *not ok') skipped=$(tally '^ *ok .*# skip')
if [ "$skipped" -gt 0 ]; then
  echo "Skipped on this machine:"
  cat "$results"/*.tap | sed -nE 's/^ *ok [0-9]+ (- )?(.*) # (skip|SKIP) ?(.*)/  \2 (\4)/p'
fi
echo "$(($(tally '^ *ok ') - skipped)) passed, $failed failed, $skipped skipped"
[ "$failed" -eq 0 ] && { [ -z "${NO_SKIP-}" ] || [ "$skipped" -eq 0 ]; }
