#!/bin/sh
# The newest Go, or the release that is named. Go fetches a newer one by itself where go.mod asks for it.
# shellcheck source=docker/toolchains/_shared.sh
. ./_shared.sh

packages build-essential
if [ -z "${1-}" ]; then
  download 'https://go.dev/VERSION?m=text' newest
  release=$(head -n 1 newest)
else
  # Up to 1.20, a first release had no .0 in its name.
  case $1 in *.*.* | 1.1? | 1.20) release=go$1 ;; *) release=go$1.0 ;; esac
fi
verified "https://dl.google.com/go/$release.linux-$(dpkg --print-architecture).tar.gz" go.tar.gz
rm -rf /usr/local/go
tar -C /usr/local -xzf go.tar.gz
program go /usr/local/go/bin/go
program gofmt /usr/local/go/bin/gofmt
