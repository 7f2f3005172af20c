#!/usr/bin/env bash
# A hook: fixes two Markdown lint rules in the files that the agent has changed and not yet committed.
# They are trailing spaces (MD009, which allows two for a line break) and the final newline (MD047).
# If your project has a linter of its own, call that here:  npx --no-install markdownlint-cli2 --fix "$file"
set -euo pipefail

{ git diff -z --name-only HEAD -- '*.md' && git ls-files -z --others --exclude-standard -- '*.md'; } |
  while IFS= read -r -d '' file; do
    if [ ! -s "$file" ] || [ -L "$file" ]; then continue; fi
    fixed=$(awk '/^ *(```|~~~)/ { code = !code } !code && !/[^ \t]  $/ { sub(/[ \t]+$/, "") } 1' <"$file")
    printf '%s\n' "$fixed" | cmp -s - "./$file" && continue
    printf '%s\n' "$fixed" >"$file"
    echo "Fixed Markdown lint in $file. Read it again before you edit it."
  done
