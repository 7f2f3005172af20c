#!/bin/sh
# What the toolchain scripts share. Sandboxes run as another user with another home, so programs go in /usr/local/bin.
set -eu
umask 022

packages() {
  command -v apt-get >/dev/null || { echo "AGENT_TOOLCHAINS needs a Debian or Ubuntu image in AGENT_IMAGE_FROM" >&2 && exit 1; }
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends ca-certificates "$@"
}

# download URL FILE
download() {
  command -v curl >/dev/null || packages curl
  curl --fail --silent --show-error --location --proto '=https' --retry 3 --output "$2" "$1"
}

# verified URL FILE [SHA256] downloads a file and checks it, by default against the sum at URL.sha256.
verified() {
  [ $# -gt 2 ] || { download "$1.sha256" "$2.sha256" && set -- "$1" "$2" "$(cut -c 1-64 "$2.sha256")"; }
  download "$1" "$2"
  [ "$(sha256sum <"$2" | cut -c 1-64)" = "${3-}" ] || { echo "$1 does not match its published checksum" >&2 && exit 1; }
}

# program NAME COMMAND puts a command on PATH. Unlike a link, it leaves the program sure of where its own files are.
program() {
  rm -f "/usr/local/bin/$1"
  printf '#!/bin/sh\nexec %s "$@"\n' "$2" >"/usr/local/bin/$1"
  chmod 755 "/usr/local/bin/$1"
}

# from_pypi NAME [VERSION] installs a Python program in an environment of its own.
from_pypi() {
  /usr/bin/python3 -c 'import ensurepip' 2>/dev/null || packages python3 python3-venv
  /usr/bin/python3 -m venv "/opt/$1"
  "/opt/$1/bin/pip" install --quiet "$1${2:+==$2.*}"
  program "$1" "/opt/$1/bin/$1"
}

# from_npm NAME PACKAGE@VERSION
from_npm() {
  npm_config_allow_scripts=${2%@*} npm install --global --prefix "/opt/$1" --no-audit --no-fund "$2"
  program "$1" "/opt/$1/bin/$1"
}
