#!/usr/bin/env bash
# Start the relay in a pod. Argument: the sandbox's root. A pod outlives its relay, so every other process is ended
# before the relay starts, and again when it exits. Process 1 is spared by the kernel.
relay=${NIGHTCREW_RELAY:?this script is for the inside of a pod}
unset NIGHTCREW_RELAY NIGHTCREW_ENTER
kill -KILL -1 2>/dev/null
# Node keeps this pipe from its children, so it closes exactly when the relay ends.
exec 3> >(read -r; kill -KILL -1)
# A relay that exits, and is not killed, has lost its streams. was-dropped.sh looks for this file.
rm -f /tmp/.nightcrew-dropped
exec node -e "$relay"';process.on("exit", () => require("fs").writeFileSync("/tmp/.nightcrew-dropped", ""))' "$1"
