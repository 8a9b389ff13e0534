name: Checks

on:
  push:
  pull_request:

permissions:
  contents: read

jobs:
  nox:
    name: ${{ matrix.session }} (${{ matrix.python }})
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        include:
          - { session: lint, python: "3.11", free-disk: false }
          - { session: types, python: "3.11", free-disk: false }
          - { session: tests, python: "3.11", free-disk: false }
          - { session: tests, python: "3.12", free-disk: false }
          - { session: tests, python: "3.13", free-disk: false }
          - { session: dvc, python: "3.11", free-disk: false }
          - { session: models, python: "3.11", free-disk: true }
          - { session: tuned, python: "3.11", free-disk: true }
          - { session: hf, python: "3.13", free-disk: true }
          - { session: mteb, python: "3.13", free-disk: true }
          - { session: container, python: "3.11", free-disk: true }
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: ./.github/actions/setup
        with:
          python: ${{ matrix.python }}
          free-disk: ${{ matrix.free-disk }}
      - run: nox -s "$SESSION"
        env:
          SESSION: ${{ matrix.session }}

  golden:
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: ./.github/actions/setup
      - run: nox -s golden
      - uses: ./.github/actions/upload
        if: ${{ !cancelled() }}
        with:
          name: report
