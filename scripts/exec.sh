#!/usr/bin/env bash
# Runs one of the kit's scripts, after installing the kit's npm packages if they are missing or out of date.
set -euo pipefail
script=scripts/$1
shift

# Node looks for tsx, and tsx for its settings, in the current folder.
export NIGHTCREW_CWD=$PWD
CDPATH='' cd "$(dirname "$0")/.."

fail() {
  echo "nightcrew: $1" >&2
  exit 1
}

version=$(node --version 2>/dev/null) || fail "Node is not installed; install Node 20.12 or later"
IFS=v. read -r _ major minor _ <<<"$version"
((major * 1000 + minor >= 20012)) || fail "Node $version is too old; install Node 20.12 or later"

[[ $PWD != *'?'* ]] || fail "tsx cannot load scripts from $PWD, which has a question mark in it; rename that folder"
[ -f "$script" ] || fail "this copy of the kit has no $script; see make agent-help"

# Markers that an update left would be a syntax error in a script, and would reach an agent in a prompt.
if [[ -f pristine.bundle && $script != scripts/stop.ts ]]; then
  unmerged=$(grep -rlI --exclude-dir=node_modules '^<<<<<<< yours' . || true)
  [ -z "$unmerged" ] || fail "the last update left conflict markers in $PWD; settle them in ${unmerged//$'\n'/ }"
fi

case $script in
  scripts/test.sh | scripts/lint.sh) needed=bats packages=--include=dev ;;
  *) needed=tsx packages=--omit=dev ;;
esac
[ ! -d node_modules/bats ] || packages=--include=dev
installed=node_modules/.installed-lock.json

# Packages that the user installed by hand have no copy of their lockfile beside them, so their versions are compared.
is_current() {
  if [ -f $installed ]; then
    cmp -s package-lock.json $installed
    return
  fi
  node -e 'const { packages } = require("./node_modules/.package-lock.json");
    for (const [name, version] of Object.entries(require("./package.json").dependencies))
      if (packages["node_modules/" + name]?.version !== version) process.exit(1);' 2>/dev/null
}

# npx puts the kit's packages beside the kit.
is_installed() {
  [[ $PWD != */node_modules/nightcrew ]] || return 0
  [[ -f node_modules/.package-lock.json && -d node_modules/$needed ]] && is_current
}

install() {
  command -v npm >/dev/null || fail "npm is not installed; the kit needs it once, to install its packages"
  echo "nightcrew: installing the kit's npm packages" >&2
  npm ci $packages --ignore-scripts --no-audit --no-fund --loglevel=error </dev/null >&2 || fail "npm ci failed in $PWD; check your network and npm settings"
  cp package-lock.json $installed
}

# A status line can start a second command during the install. The link names the process that is installing.
if [ -L .installing ] || ! is_installed; then
  until ln -s $$ .installing 2>/dev/null; do
    [ -w . ] || fail "the kit's packages are not installed, and $PWD cannot be written"
    ((SECONDS < 600)) || fail "another command is still installing packages; if none is, remove $PWD/.installing"
    if kill -0 "$(readlink .installing)" 2>/dev/null; then sleep 0.2; else rm -f .installing; fi
  done
  trap 'rm -f .installing' EXIT
  is_installed || install
  rm -f .installing
  trap - EXIT
fi
[ -f $installed ] || cp package-lock.json $installed 2>/dev/null || true

case $script in
  *.sh) exec bash "$script" "$@" ;;
  *.mts) exec node --import tsx "$script" "$@" ;;
  *) exec node scripts/load.cjs "$PWD/$script" "$@" ;;
esac
