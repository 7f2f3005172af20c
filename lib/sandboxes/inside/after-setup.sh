#!/usr/bin/env bash
# What setup wrote is not the agent's work: put tracked files back, and hide new ones from `git add`.
set -euo pipefail

git ls-files -z --modified | git -c core.hooksPath=/dev/null checkout-index -z -f -u --stdin 2>/dev/null || true
git ls-files -z --others --exclude-standard --directory --no-empty-directory |
  tr '\0' '\n' | sed 's/[][*?\\ ]/\\&/g; s|^|/|' >>.git/info/exclude
