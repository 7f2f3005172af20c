#!/usr/bin/env bash
# Apply what send.sh printed. Arguments: paths to leave as they are.
set -euo pipefail

while IFS= read -r -d '' path && [ -n "$path" ]; do
  for spared; do [ "$path" != "$spared" ] || continue 2; done
  rm -f -- "$path" 2>/dev/null || true
  rmdir -p -- "$(dirname -- "$path")" 2>/dev/null || true
done
tar -x -m --ignore-zeros --anchored --no-wildcards "${@/#/--exclude=}"
