#!/usr/bin/env bats
# bats file_tags=long
# shellcheck disable=SC2034 # for the tests that are loaded
CLI=gemini
load support/every-runtime
