name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        node: [20, 22, 24]
    # .ci/run installs Debian's packages: Ubuntu's chromium is only a snap. --init reaps the processes that tests kill.
    container:
      image: node:${{ matrix.node }}-bookworm
      options: --init --shm-size 1g
    steps:
      - uses: actions/checkout@v4
      - run: .ci/run

  portable:
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - name: Add the loopback addresses that stand for hosts
        if: runner.os == 'macOS'
        run: for n in {2..254}; do sudo ifconfig lo0 alias "127.0.0.$n" up; done
      # The tests that need no outside program, POSIX signal or device file.
      - run: >-
          npm test -- test/base test/cli test/crawl test/frontier test/job test/options test/page test/policy test/warc
          test/store/embedded test/e2e/command.test test/e2e/frontier test/e2e/replay test/e2e/report-seo test/e2e/search
