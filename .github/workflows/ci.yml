name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

env:
  CCACHE_DIR: ${{ github.workspace }}/build/ccache

jobs:
  checks:
    runs-on: ubuntu-24.04
    # It has the Clang 22 that the linter and the sanitizers need.
    container:
      image: debian:12
      options: --init --shm-size 8g
    timeout-minutes: 120
    steps:
      - run: apt-get update -qq && apt-get install -qq -y bzip2 ca-certificates curl git zstd
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: mamba-org/setup-micromamba@v2
        with: {init-shell: none}
      - uses: actions/cache@v4
        with:
          path: build/ccache
          key: checks-${{ github.sha }}
          restore-keys: checks-
      - run: .ci/run

  packages:
    runs-on: ubuntu-24.04
    container:
      image: debian:12
      options: --init --privileged # The tests enter other systems' trees.
    timeout-minutes: 120
    steps:
      - run: apt-get update -qq && apt-get install -qq -y bzip2 ca-certificates curl git
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with: {init-shell: none}
      - run: ./dev packages
      - run: ./dev test-packages
      - uses: actions/upload-artifact@v4
        with:
          name: packages
          path: build/packages

  arm:
    runs-on: ubuntu-24.04-arm
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4
      - run: ./dev test-runtime
      - run: ./dev bench --rounds 3
      - run: cat build/bench/speed.md >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        with:
          name: speed-on-arm
          path: build/bench/speed.*
