PYTHON ?= python3
BIN := .venv/bin

# Python compiles each module when it is first used, which is a small part of those that are installed.
INSTALL := $(BIN)/pip install --quiet --no-compile --editable
unexport PYTHONDONTWRITEBYTECODE

.PHONY: league test test-quick lint stubs starters lint-starters test-starters test-browser test-cluster test-hosts test-install bench

league: .venv/installed ## Submit the sample bots and play a night in ./league
	$(BIN)/referee init
	$(BIN)/referee submit $(addprefix sample_bots/,random greedy counter bare) $(FLAGS)
	$(BIN)/referee night $(FLAGS)

test: .venv/installed-test ## The tests that need only Python
	$(BIN)/pytest -n auto --maxprocesses 4

test-quick: .venv/installed-test ## Those of them that start no process, and one real night
	$(BIN)/pytest -n auto --maxprocesses 4 --quick

test-cluster: .venv/installed-test .venv/installed-cluster ## Nights on a real Dask cluster
	$(BIN)/pytest -m cluster

test-hosts: .venv/installed-test ## For a release: real kernels, servers and power cuts, under QEMU. Takes hours
	$(BIN)/pytest -m hosts -n 2 --dist loadgroup --timeout 0 -v -rA

lint: .venv/installed-lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

stubs: .venv/installed-test ## Generate the Python stubs again, after a change to proto/
	$(BIN)/python proto/generate.py

# The starters need their languages' toolchains, and what .ci/toolchains installs.
STARTERS := python go rust cpp java typescript

starters: ## Build the starter bots in sample_bots/
	for language in $(STARTERS); do $(MAKE) -C sample_bots/$$language || exit; done

# Nothing is compiled twice, and these builds are thrown away, so they need not be optimised.
lint-starters test-starters: export CARGO_TARGET_DIR = $(CURDIR)/build/cargo
lint-starters test-starters: export CARGO_PROFILE_RELEASE_OPT_LEVEL = 0
lint-starters test-starters: export CXXFLAGS = -O0
lint-starters test-starters: export DOTNET_CLI_TELEMETRY_OPTOUT = 1
lint-starters test-starters: export GOFLAGS = $(shell go env GOFLAGS) '-gcflags=all=-N -l -dwarf=false'
lint-starters test-starters: export GOGC = 400
lint-starters test-starters: export MAVEN_OPTS += -XX:TieredStopAtLevel=1 -XX:+UseSerialGC

lint-starters: .venv/installed-lint
	buf lint proto
	buf breaking proto --against tests/release/proto
	for language in $(STARTERS); do $(MAKE) -C sample_bots/$$language lint RUFF=../../$(BIN)/ruff || exit; done
	for folder in sample_bots/lines/*; do $(MAKE) -C $$folder lint RUFF=../../../$(BIN)/ruff || exit; done

test-starters: .venv/installed-test ## Build the starters outside the checkout, and play them
	$(BIN)/pytest -m toolchains

test-browser: .venv/installed-browser ## The pages, with the chromium, firefox and nginx that are on PATH
	$(BIN)/pytest -m browser

test-install: .venv/installed-test ## Installs outside the checkout, and bots' dependencies
	$(BIN)/pytest -m network -n 2

bench: .venv/installed-bench .venv/installed-browser .venv/installed-cluster ## Ratios, each measured side by side. Wants a quiet machine for some minutes
	$(MAKE) -C sample_bots/cpp
	status=0; for name in move starting rules verify standings season importing building nights coordinator exam fuel endings environment tries; do \
		$(BIN)/python -m benchmarks.$$name || status=1; done; exit $$status

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(INSTALL) .
	touch $@

.venv/installed-%: .venv/installed
	$(INSTALL) '.[$*]'
	touch $@
