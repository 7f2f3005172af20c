#!/bin/sh
# Bun, from npm.
# shellcheck source=docker/toolchains/_shared.sh
. ./_shared.sh

from_npm bun "bun@${1:-1}"
program bunx "/opt/bun/bin/bun x"
