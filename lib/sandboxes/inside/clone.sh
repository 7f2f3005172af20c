#!/usr/bin/env bash
# Make the warm layer's checkout from the pack on stdin. Arguments: the base's name and commit.
set -euo pipefail
base=$1 commit=$2

git config --global user.name "Nightcrew agent"
git config --global user.email nightcrew@localhost
GIT_DEFAULT_REF_FORMAT=files git init -q -b "$base" --template= --object-format="$([ ${#commit} = 40 ] && echo sha1 || echo sha256)"
# A copy of the layer has other inodes and change times. Without these, git would hash every file again.
git config core.checkStat minimal
git config core.trustctime false
git config gc.auto 0
git config maintenance.auto false
mkdir -p .git/info .git/hooks
git index-pack --stdin >/dev/null
git reset -q --hard "$commit"
[[ $base = agent ]] || mkdir -p .git/refs/heads/agent
