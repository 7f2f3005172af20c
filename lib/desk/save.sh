#!/usr/bin/env bash
# Print a bundle of a person's work. They may still be at it, so no rebase or merge of theirs is disturbed.
# Arguments: the branch, then the commits that the host has. $TAKE is one of:
#   commits   the branch as it is
#   edits     the same, after committing what is left over
#   strays    one commit that holds all else: other branches, stashes, and the files of an unfinished rebase or merge
set -euo pipefail
branch=refs/heads/$1
shift

is_settled() {
  [[ $(git symbolic-ref -q HEAD) = "$branch" && ! -d .git/rebase-merge && ! -d .git/rebase-apply && -z $(git ls-files -u) ]]
}

if [ "$TAKE" = edits ] && is_settled; then
  rm -f .git/index.lock
  commit_edits "Commit the edits left in a shell"
fi
work=$(git rev-parse -q --verify "$branch" || echo "$1")

if [ "$TAKE" = strays ]; then
  parents=()
  for tip in $({ git rev-parse HEAD --branches && git stash list --format=%H; } | sort -u); do
    [ -z "$(git rev-list -1 "$tip" --not "$work" "$@")" ] || parents+=(-p "$tip")
  done
  cp .git/index .git/strays
  tree=$(export GIT_INDEX_FILE=.git/strays && git add -A && git write-tree)
  if [[ ${#parents[@]} != 0 || $tree != "$(git rev-parse 'HEAD^{tree}')" ]]; then
    work=$(git commit-tree -p "$work" ${parents[@]+"${parents[@]}"} -m "Keep what a shell left off the branch" "$tree")
  fi
fi

print_bundle "$work" "$@"
