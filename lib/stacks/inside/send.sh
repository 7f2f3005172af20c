#!/usr/bin/env bash
# Print what differs between two snapshots: the deleted paths, an empty one, and then an archive of the rest.
# Arguments: the older snapshot (or nothing), the newer one, and folders whose ignored files go along.
set -euo pipefail
from=${1:-$(git hash-object -t tree /dev/null)} to=$2
shift 2

git diff-tree -r -z --name-only --diff-filter=D "$from" "$to"
printf '\0'
{
  git diff-tree -r -t -z --name-only --diff-filter=d "$from" "$to"
  [ $# = 0 ] || git --literal-pathspecs ls-files -z --others --ignored --exclude-standard -- "$@"
} | tar -c --null --no-recursion --ignore-failed-read -T - || [ $? = 1 ] # 1: a file changed as it was read
