#!/usr/bin/env bash
# Write stdin to the path given, and keep that file out of commits. bundling.sh reads the list in .git/nightcrew-env.
set -euo pipefail

mkdir -p -- "$(dirname -- "$1")"
rm -rf -- "$1"
cat >"$1"
printf '/%s\n' "$1" | sed 's/[][*?\\ ]/\\&/g' >>.git/info/exclude
printf '%s\0' "$1" >>.git/nightcrew-env
