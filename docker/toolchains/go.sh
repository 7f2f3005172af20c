#!/bin/sh
# The newest Go, or the release that is named. Go fetches a newer one by itself where go.mod asks for it.
# shellcheck source=docker/toolchains/_shared.sh
. ./_shared.sh

packages build-essential
if [ -z "${1-}" ]; then
  download 'https://go.dev/VERSION?m=text' newest
  release=$(head -n 1 newest)
else
  case $1 in *.*.*) release=go$1 ;; *) release=go$1.0 ;; esac
fi
download "https://go.dev/dl/$release.linux-$(dpkg --print-architecture).tar.gz" go.tar.gz
rm -rf /usr/local/go
tar -C /usr/local -xzf go.tar.gz
program go /usr/local/go/bin/go
program gofmt /usr/local/go/bin/gofmt
