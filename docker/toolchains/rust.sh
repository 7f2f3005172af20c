#!/bin/sh
# Stable Rust, or the version that is named, through rustup.
# shellcheck source=docker/toolchains/_shared.sh
. ./_shared.sh

packages build-essential pkg-config libssl-dev
verified "https://static.rust-lang.org/rustup/dist/$(uname -m)-unknown-linux-gnu/rustup-init" rustup-init
chmod +x rustup-init
RUSTUP_HOME=/opt/rustup CARGO_HOME=/opt/cargo ./rustup-init -y --no-modify-path --profile minimal \
  --component clippy,rustfmt --default-toolchain "${1:-stable}"
# In a sandbox's own copy of this folder, rustup adds what rust-toolchain.toml asks for.
chmod -R a+w /opt/rustup
for tool in /opt/cargo/bin/*; do program "${tool##*/}" "env RUSTUP_HOME=/opt/rustup $tool"; done
