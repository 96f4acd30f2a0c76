name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    # Debian's packages are what .ci/run installs.
    container: node:20-bookworm
    timeout-minutes: 25
    steps:
      - uses: actions/checkout@v4
      - run: apt-get update && apt-get install --yes --no-install-recommends postgresql
      - run: .ci/run
