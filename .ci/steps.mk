# The steps of CI. Each is a target of the top Makefile or a script in .ci/.
# To add one, put it in a list, and say below what it waits for.
TARGETS := lint league test test-cluster lint-starters test-starters test-install test-browser
SCRIPTS := environment toolchains plain-user

# These run only when they are named. docs/architecture.md says why.
BY_NAME := test-install test-browser plain-user

.PHONY: all $(TARGETS) $(SCRIPTS)
all: $(filter-out $(BY_NAME),$(SCRIPTS) $(TARGETS))

$(TARGETS) plain-user: environment
lint-starters test-starters test-install test-browser plain-user: toolchains

SHELL := bash
export TIMEFORMAT = %0R s, using %0U + %0S s of CPU
export REFEREE_TEST_NEWEST_PYTHON ?= /opt/python-newest/bin/python
unexport PYTHONDONTWRITEBYTECODE
# Chromium runs every test of the pages. Firefox repeats those in which browsers differ most.
test-browser: export PYTEST_ADDOPTS += -k 'not firefox or from_a_phone or each_forgery or every_position or keys'

# A step does not inherit this make's flags, or the starters' builds would.
step = @echo; echo "== $@"; unset MAKEFLAGS MFLAGS MAKELEVEL; { time $(1) </dev/null; } 2>&1

$(TARGETS):
	$(call step,make $@)

$(SCRIPTS):
	$(call step,.ci/$@)
