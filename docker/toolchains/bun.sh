#!/bin/sh
# Bun, from npm.
# shellcheck source=docker/toolchains/_shared.sh
. ./_shared.sh

npm_config_allow_scripts=bun npm install --global --prefix /opt/bun --no-audit --no-fund "bun@${1:-1}"
program bun /opt/bun/bin/bun
program bunx "/opt/bun/bin/bun x"
