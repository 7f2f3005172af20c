#!/usr/bin/env bash
# Bring the base into the branch, and leave any conflicts in place.
# Arguments: the base's commit and, if the user has dropped the commit that the branch began from, that commit.
set -euo pipefail
base=$1 dropped=${2-}
git() { command git -c core.hooksPath=/dev/null -c merge.conflictStyle=diff3 "$@"; }

if [ -n "$dropped" ]; then
  work=$(git log -1 --format=%B | git commit-tree -p "$dropped" 'HEAD^{tree}')
  git reset -q --hard "$base"
  # The branch now lacks the work until the cherry-pick is committed. export.sh checks that it was.
  git update-ref refs/nightcrew/replay "$base"
  git cherry-pick --keep-redundant-commits "$work" >/dev/null || [ -n "$(git ls-files -u)" ]
else
  git merge -q -m "Merge the base" "$base" >/dev/null || git rev-parse -q --verify MERGE_HEAD >/dev/null
fi
