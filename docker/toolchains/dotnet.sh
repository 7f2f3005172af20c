#!/bin/sh
# The .NET SDK with long-term support, or a channel such as 8.0, or an exact one such as 8.0.404.
# shellcheck source=docker/toolchains/_shared.sh
. ./_shared.sh

packages libicu-dev curl
download https://dot.net/v1/dotnet-install.sh install.sh
case ${1-} in *.*.*) choice=--version ;; *) choice=--channel ;; esac
bash install.sh "$choice" "${1:-LTS}" --install-dir /opt/dotnet
program dotnet "env DOTNET_ROOT=/opt/dotnet DOTNET_NOLOGO=1 DOTNET_CLI_TELEMETRY_OPTOUT=1 /opt/dotnet/dotnet"
