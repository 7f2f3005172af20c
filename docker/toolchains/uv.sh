#!/bin/sh
# uv, from PyPI.
# shellcheck source=docker/toolchains/_shared.sh
. ./_shared.sh

from_pypi uv "${1-}"
program uvx /opt/uv/bin/uvx
