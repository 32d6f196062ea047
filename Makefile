PYTHON ?= python3
ENGINES ?= sqlite postgres mysql libsql
BIN := .venv/bin

.PHONY: report test lint nightly

report: .venv/installed
	$(BIN)/upgrade-harness run --suite ownership $(ENGINES:%=--engine %) --out reports

test: .venv/installed
	$(BIN)/pytest -n 2 $(ARGS)

nightly: .venv/installed
	$(BIN)/pytest -n 2 -m '' $(ARGS)

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@
