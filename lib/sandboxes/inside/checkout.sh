#!/usr/bin/env bash
# Take the pack on stdin and check out a branch. Arguments: the branch and its commit, the base's name and commit, and
# in a fresh sandbox the layer's commit. If those are all one commit, there is no pack.
set -euo pipefail
branch=$1 commit=$2 base=$3 base_commit=$4 layer=${5-}
git() { command git -c core.hooksPath=/dev/null "$@"; }

[ "$commit $base_commit" = "$layer $layer" ] || git index-pack --stdin --threads=1 >/dev/null
# This looks only at the files that differ, where a checkout would look at every one.
update() { [ "$commit" = "$layer" ] || git read-tree -m -u "$layer" "$commit" 2>/dev/null; }
if [ -z "$layer" ] || ! update; then git read-tree --reset -u "$commit"; fi

# clone.sh keeps refs as files, so wherever the folder is there, setting one takes no process.
set_branch() { echo "$2" 2>/dev/null >".git/refs/heads/$1" || git update-ref "refs/heads/$1" "$2"; }
set_branch "$base" "$base_commit"
set_branch "$branch" "$commit"
echo "ref: refs/heads/$branch" >.git/HEAD
