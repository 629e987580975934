name: CI
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
jobs:
  ci:
    runs-on: ubuntu-latest
    # The tests with real compilers expect Debian 12's packages.
    container: rust:1.95-bookworm
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
      - run: rustup component add clippy rustfmt
      - run: .ci/run
  oldest-rust:
    runs-on: ubuntu-latest
    container: rust:1.88-bookworm
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - run: cargo test --locked
  toolchains:
    runs-on: ubuntu-latest
    container:
      image: rust:1.95-bookworm
      # The newer clangs run in Debian roots, which need to mount.
      options: --privileged
    timeout-minutes: 180
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
      - run: scripts/test-toolchains
