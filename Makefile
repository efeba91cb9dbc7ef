PYTHON ?= python3
BIN := .venv/bin

.PHONY: quickstart test lint wheel-test benchmark

quickstart: .venv/installed
	$(BIN)/varimp run configs/quickstart.yaml

test: .venv/installed-test
	$(BIN)/pytest -q -n auto --maxprocesses 4

lint: .venv/installed-lint .venv/installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

wheel-test:
	PYTHON=$(PYTHON) bash .ci/wheel-test

benchmark: .venv/installed-peers
	$(BIN)/python -m benchmarks $(SUITES)

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-%: .venv/installed
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@
