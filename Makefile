PYTHON ?= python3
ENGINES ?= sqlite postgres mysql libsql
BIN := .venv/bin
# Where .ci/programs puts what this machine lacks.
export PATH := $(PATH):$(CURDIR)/.venv/programs/bin

.PHONY: report table check-table schemas programs test lint nightly bench

report: .venv/installed
	$(BIN)/upgrade-harness run --suite ownership $(ENGINES:%=--engine %)
ifeq ($(origin ENGINES),file)
	$(BIN)/python .ci/table.py write
endif

# The committed table again, from the cells that `make nightly` has just run.
table: .venv/installed
	$(BIN)/python .ci/table.py write

check-table: .venv/installed
	$(BIN)/python .ci/table.py check

schemas: .venv/installed
	$(BIN)/python schemas/generate.py

programs: .venv/installed
	bash .ci/programs

test: programs
	$(BIN)/pytest -n 2 $(ARGS)

nightly: programs
	$(BIN)/pytest -n 2 -m '' $(ARGS)

bench: .venv/installed
	$(BIN)/python -m benchmarks $(ARGS)

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@
