name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  checks:
    runs-on: ubuntu-latest
    timeout-minutes: 40
    container:
      # The tests install Chromium and Fashion-MNIST from Debian.
      image: node:20-bookworm
      # Some tests make a namespace: for a network of their own, or for a read-only mount.
      options: >-
        --init --cap-add SYS_ADMIN --cap-add NET_ADMIN --security-opt apparmor=unconfined
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - uses: actions/cache@v4
        with:
          path: ~/.cache/tracefn
          key: toolchains-${{ hashFiles('scripts/toolchains.js') }}
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: .ci/run
