#!/bin/sh
# Debian's Python, or the version that is named, as uv builds it.
# shellcheck source=docker/toolchains/_shared.sh
. ./_shared.sh

packages python3 python3-venv python3-dev build-essential
python=/usr/bin/python3
if [ -n "${1-}" ]; then
  from_pypi uv
  export UV_PYTHON_INSTALL_DIR=/opt/python
  uv python install --no-bin "$1"
  python=$(uv python find --managed-python "$1")
  program "python$(echo "$1" | cut -d. -f1,2)" "$python"
fi
program python3 "$python"
program python "$python"
