name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  # Real Docker, Podman, bubblewrap and Kubernetes. A skipped test fails this job.
  linux:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - name: Get micromamba, which installs Kubernetes from conda-forge
        uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - name: Let bubblewrap, rootless Podman and the cluster make user namespaces
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: sudo env "PATH=$PATH" .ci/run

  # The system's own bash 3.2 and Make 3.81. These runners have no engine, so the tests that need one are skipped.
  macos:
    runs-on: macos-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - run: brew install shellcheck
      - run: make lint
      - run: make test
