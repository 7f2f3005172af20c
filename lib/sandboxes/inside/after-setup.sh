#!/usr/bin/env bash
# What setup wrote is not the agent's work: put tracked files back, and hide new ones from `git add`.
set -euo pipefail
export LC_ALL=C

git ls-files -z --modified | git -c core.hooksPath=/dev/null checkout-index -z -f -u --stdin 2>/dev/null || true
# A pattern cannot hold a line break, so `?` stands in for one.
git ls-files -z --others --exclude-standard --directory --no-empty-directory |
  tr '\n\0' '\1\n' | sed 's/[][*?\\ ]/\\&/g; s|^|/|' | tr '\1' '?' >>.git/info/exclude
