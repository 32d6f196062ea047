name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    env:
      HARNESS_SERVERS: conda
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: actions/cache@v5
        with:
          path: ~/.cache/upgrade-harness/servers
          key: servers-${{ runner.os }}-${{ hashFiles('harness/engines/*/server.py') }}
      - run: bash .ci/run
      - if: always()
        uses: actions/upload-artifact@v6
        with:
          name: report
          path: reports/latest
          overwrite: true
