#!/usr/bin/env bats
# bats file_tags=long
# shellcheck disable=SC2034 # for the tests that are loaded
CLI=copilot
load support/every-runtime
