#!/usr/bin/env bash
# Git does not trust a file's time if the index was written in the same second, and reads the file again. For a large
# checkout, a second's wait before the layer is frozen spares every sandbox that.
set -euo pipefail

[[ -f .git/index && $(wc -c <.git/index) -gt 100000 ]] || exit 0
sleep 1
git -c core.hooksPath=/dev/null update-index -q --refresh --force-write-index || true
