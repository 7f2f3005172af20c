#!/bin/sh
# pnpm, from npm. From version 10, it fetches the version that package.json names by itself.
# shellcheck source=docker/toolchains/_shared.sh
. ./_shared.sh

from_npm pnpm "pnpm@${1:-10}"
