#!/bin/sh
# Adds whatever a sandbox needs and the base image lacks.
set -eu

missing=
for tool in bash git make npm; do
  command -v $tool >/dev/null || missing="$missing $tool"
done
# shellcheck disable=SC2086 # a list of words
if [ -n "$missing" ] && command -v apk >/dev/null; then
  apk add --no-cache ca-certificates $missing
elif [ -n "$missing" ]; then
  apt-get update
  apt-get install -y --no-install-recommends ca-certificates $missing
  rm -rf /var/lib/apt/lists/*
fi

# Some tools refuse to run as a user who has no name.
grep -q '^[^:]*:[^:]*:1000:' /etc/passwd || echo 'agent:x:1000:1000::/var/tmp/nightcrew/home:/bin/bash' >>/etc/passwd
