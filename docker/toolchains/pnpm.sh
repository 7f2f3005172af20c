#!/bin/sh
# pnpm, through Corepack.
# shellcheck source=docker/toolchains/_shared.sh
. ./_shared.sh

from_corepack pnpm "${1:-10}"
