name: Real weights

on:
  schedule:
    - cron: "17 3 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  model:
    runs-on: ubuntu-24.04
    timeout-minutes: 350
    strategy:
      fail-fast: false
      matrix:
        model: [laion-clap, ms-clap, muq-mulan, openflam]
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: ./.github/actions/setup
        with:
          free-disk: true
      # Nothing is cached between runs, so a download that has moved or changed shows.
      - run: nox -s weights -- "$MODEL"
        env:
          MODEL: ${{ matrix.model }}
      - uses: ./.github/actions/upload
        if: ${{ !cancelled() }}
        with:
          name: ${{ matrix.model }}

  image:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: ./.github/actions/setup
        with:
          free-disk: true
      - run: nox -s image
