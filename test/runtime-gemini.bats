#!/usr/bin/env bats
# shellcheck disable=SC2034 # for the tests that are loaded
CLI=gemini
load support/every-runtime
