#!/usr/bin/env bash
# Take the pack on stdin and check out a branch. Arguments: the branch and its commit, then the base's name and commit.
set -euo pipefail
branch=$1 commit=$2 base=$3 base_commit=$4

git unpack-objects -q
git -c core.hooksPath=/dev/null checkout -q -f -B "$branch" "$commit"
[ "$branch" = "$base" ] || git -c core.hooksPath=/dev/null update-ref "refs/heads/$base" "$base_commit"
