#!/usr/bin/env bash
# Summary: Run Biome, tsc and shellcheck on the kit
# Usage: make lint
set -euo pipefail

command -v shellcheck >/dev/null || { echo "nightcrew: shellcheck is not installed; get it from apt, brew or dnf" >&2 && exit 1; }
node_modules/.bin/biome ci --error-on-warnings --colors=off .
node_modules/.bin/tsc
[ ! -d scripts/web ] || node_modules/.bin/tsc -p scripts/web/page
git ls-files -z --cached --others --exclude-standard '*.sh' '*.bash' '*.bats' .ci/run | xargs -0 shellcheck -x
echo "lint: clean"
