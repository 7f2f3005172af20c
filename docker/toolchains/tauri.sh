#!/bin/sh
# The system libraries that Tauri 2 links with on Linux. It needs the rust toolchain too.
# shellcheck source=docker/toolchains/_shared.sh
. ./_shared.sh

packages build-essential file libwebkit2gtk-4.1-dev libxdo-dev libssl-dev libayatana-appindicator3-dev librsvg2-dev
