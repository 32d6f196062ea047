name: Nightly

on:
  schedule:
    - cron: "23 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

env:
  HARNESS_SERVERS: conda # some tests keep a server, which a container cannot

defaults:
  run:
    shell: bash

jobs:
  versions:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.12", "3.13", "3.14"]
        engine:
          - sqlite
          - libsql
          - libsql-remote # sqld
          - postgres@14
          - postgres@15
          - postgres@16
          - postgres@17
          - postgres@18
          - mysql@8.0
          - mysql@8.4
          - mysql@9
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - run: pip install '.[all]'
      - run: upgrade-harness run --suite ownership --servers container --engine ${{ matrix.engine }}
      - if: always()
        uses: actions/upload-artifact@v6
        with:
          name: part-python-${{ matrix.python }}-${{ matrix.engine }}
          path: reports/latest/measurement.json
          overwrite: true

  # GitHub's macOS runners have no Docker, so the servers come from conda-forge.
  macos:
    runs-on: macos-latest
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.14"]
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - run: pip install '.[all]'
      - run: upgrade-harness doctor
      - run: upgrade-harness run --suite ownership --engine sqlite --engine postgres --engine mysql
      - if: always()
        uses: actions/upload-artifact@v6
        with:
          name: report-macos-${{ matrix.python }}
          path: reports/latest
          overwrite: true

  crash:
    runs-on: ubuntu-latest
    timeout-minutes: 200
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21] # one MySQL cell each
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: pip install '.[all]'
      # The step's limit is below the job's, so that the cells that finished are still uploaded.
      - timeout-minutes: 180
        run: >
          upgrade-harness run --suite ownership --servers container --crash --budget 0 --race
          --engine sqlite --engine postgres --engine mysql --engine libsql
          --shard ${{ matrix.shard }}/${{ strategy.job-total }}
      - if: always()
        uses: actions/upload-artifact@v6
        with:
          name: part-crash-${{ matrix.shard }}
          path: reports/latest/measurement.json
          overwrite: true

  # One report for each Python, as they all run the same cells, and one for the crash sweep.
  report:
    needs: [versions, crash]
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    timeout-minutes: 15
    strategy:
      fail-fast: false
      matrix:
        run: [python-3.11, python-3.12, python-3.13, python-3.14, crash]
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: pip install .
      - uses: actions/download-artifact@v7
        with:
          pattern: part-${{ matrix.run }}-*
          path: parts
      - run: upgrade-harness report parts/* --out merged
      - name: Write the summary
        if: always()
        env:
          # A job that died before it ran a cell leaves no part.
          JOBS: ${{ matrix.run == 'crash' && needs.crash.result || needs.versions.result }}
        run: |
          echo "The jobs' result: $JOBS." >> "$GITHUB_STEP_SUMMARY"
          head -c 1000000 merged/measurement.md >> "$GITHUB_STEP_SUMMARY"
      - if: always()
        uses: actions/upload-artifact@v6
        with:
          name: report-${{ matrix.run }}
          path: merged
          overwrite: true

  # Through their tests, which know what each must find: two of the three upgrades rightly fail.
  examples:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        example: [optuna, mlflow, objectstack]
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: make nightly ARGS="tests/project/test_examples.py -k ${{ matrix.example }} --basetemp=$RUNNER_TEMP/tests"
      - if: always()
        uses: actions/upload-artifact@v6
        with:
          name: report-${{ matrix.example }}
          path: ${{ runner.temp }}/tests/*/*/examples/*/build/report
          overwrite: true

  tests:
    runs-on: ubuntu-latest
    timeout-minutes: 180
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: make nightly ARGS=--ignore=tests/project/test_examples.py

  benchmarks:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: make .venv/installed
      - run: make --silent bench | tee -a "$GITHUB_STEP_SUMMARY"
