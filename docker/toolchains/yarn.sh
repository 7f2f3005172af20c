#!/bin/sh
# Yarn, from npm. Any version hands over to a release that the project commits.
# shellcheck source=docker/toolchains/_shared.sh
. ./_shared.sh

case ${1:-1} in
  1 | 1.*) from_npm yarn "yarn@${1:-1}" ;;
  *) from_npm yarn "@yarnpkg/cli-dist@$1" ;;
esac
