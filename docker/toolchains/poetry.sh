#!/bin/sh
# Poetry, from PyPI.
# shellcheck source=docker/toolchains/_shared.sh
. ./_shared.sh

from_pypi poetry "${1-}"
