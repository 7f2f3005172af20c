#!/bin/sh
# Yarn, through Corepack. Yarn 1 hands over to a release that the project commits.
# shellcheck source=docker/toolchains/_shared.sh
. ./_shared.sh

from_corepack yarn "${1:-1}"
