#!/usr/bin/env bats
# shellcheck disable=SC2034 # for the tests that are loaded
CLI=claude
load support/every-runtime
