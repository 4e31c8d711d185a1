PYTHON ?= python3
BIN := .venv/bin

.PHONY: league test lint stubs test-browser test-install

league: .venv/installed ## Submit the sample bots and play a night in ./league
	$(BIN)/referee demo --league league

test: .venv/installed-test ## The tests that need only Python
	$(BIN)/pytest -n auto --maxprocesses 4

lint: .venv/installed-lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

stubs: .venv/installed-test ## Generate the Python stubs again, after a change to proto/
	$(BIN)/python proto/generate.py

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-%: .venv/installed
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@
