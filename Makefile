PYTHON ?= python3
BIN := .venv/bin

.PHONY: quickstart test test-services lint wheel-test benchmark

quickstart: .venv/installed
	$(BIN)/varimp run configs/quickstart.yaml

test: .venv/installed-test
	$(BIN)/pytest -q -n auto --maxprocesses 4

test-services: .venv/installed-test .venv/installed-cluster .venv/installed-s3
	bash tests/services/install
	$(BIN)/pytest -q -n 2 --dist loadfile tests/services

lint: .venv/installed-lint .venv/installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

wheel-test:
	PYTHON=$(PYTHON) bash .ci/wheel-test

benchmark: .venv-peers/installed
	.venv-peers/bin/python -m benchmarks $(SUITES)

# One of the peers needs an older pandas, so they get an environment of their own.
.venv-peers/installed: pyproject.toml
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/pip install --quiet --editable '.[peers]'
	touch $@

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-%: .venv/installed
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@
