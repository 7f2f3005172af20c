#!/bin/sh
# Debian's Ruby, or the version that is named, built from source. Both come with Bundler.
# shellcheck source=docker/toolchains/_shared.sh
. ./_shared.sh

packages build-essential pkg-config libyaml-dev libssl-dev zlib1g-dev libffi-dev
if [ -z "${1-}" ]; then
  packages ruby ruby-dev bundler
  exit
fi
case $1 in *.*.*) version=$1 ;; *) version=$1.0 ;; esac
download "https://cache.ruby-lang.org/pub/ruby/${version%.*}/ruby-$version.tar.gz" ruby.tar.gz
tar -xzf ruby.tar.gz
cd "ruby-$version" || exit
./configure --prefix=/usr/local --disable-install-doc
make -j "$(nproc)"
make install
