#!/bin/sh
# Debian's Ruby, or the version that is named, built from source. Both come with Bundler.
# shellcheck source=docker/toolchains/_shared.sh
. ./_shared.sh

packages build-essential pkg-config libyaml-dev libssl-dev zlib1g-dev libffi-dev
if [ -z "${1-}" ]; then
  packages ruby ruby-dev bundler
  exit
fi
# The index has a name, a URL, a SHA-1 and a SHA-256 on each line. For 3.3, this takes the newest 3.3.x.
download https://cache.ruby-lang.org/pub/ruby/index.txt index
grep -E "^ruby-$1(\.[0-9]+)*[[:space:]].*\.tar\.gz[[:space:]]" index | sort -V | tail -n 1 >release
read -r name url _ sum _ <release || { echo "there is no Ruby $1; check AGENT_TOOLCHAINS" >&2 && exit 1; }
verified "$url" ruby.tar.gz "$sum"
tar -xzf ruby.tar.gz
cd "$name" || exit
./configure --prefix=/usr/local --disable-install-doc
make -j "$(nproc)"
make install
