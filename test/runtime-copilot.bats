#!/usr/bin/env bats
# shellcheck disable=SC2034 # for the tests that are loaded
CLI=copilot
load support/every-runtime
