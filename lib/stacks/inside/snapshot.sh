#!/usr/bin/env bash
# Print a tree of the workspace as it is now, less what git ignores. The agent's own index is left alone.
set -euo pipefail
export GIT_INDEX_FILE=$NIGHTCREW_ROOT/home/.stack-index

rm -f "$GIT_INDEX_FILE.lock"
[ -n "${GIT_DIR-}" ] || cp -p .git/index "$GIT_INDEX_FILE"
git -c core.fsmonitor=false add -A --ignore-errors 2>/dev/null || true
git write-tree
