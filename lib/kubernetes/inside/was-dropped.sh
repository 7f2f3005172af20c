#!/usr/bin/env bash
# Print "yes" if the relay has not died: it still waits for a host that has gone, or it has exited because of that.
if grep -qsx nightcrew-relay /proc/[0-9]*/comm || [ -e /tmp/.nightcrew-dropped ]; then echo yes; fi
