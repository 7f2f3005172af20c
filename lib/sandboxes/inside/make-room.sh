#!/usr/bin/env bash
# Delete what a pass wrote that cannot be its work, and print how many bytes of the rest there are.
# Arguments: a file as old as the pass, and where to stop counting.
find "$HOME" -type f -newer "$1" -delete
git clean -q -ffdX
find "$NIGHTCREW_ROOT" -type f -newer "$1" -exec cat {} + | head -c "$2" | wc -c
