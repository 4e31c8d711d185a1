# The steps of CI. Each is a target of the top Makefile or a script in .ci/.
# To add one, put it in both lists, and say below what it waits for.
TARGETS := lint league test-install lint-starters test-starters test-browser test-cluster
SCRIPTS := environment toolchains plain-user root-sandbox

# Two run at a time, in this order. The longest is first.
SIDE_BY_SIDE := plain-user lint league root-sandbox test-install lint-starters test-starters test-browser

.PHONY: all $(TARGETS) $(SCRIPTS)
all: $(SIDE_BY_SIDE) test-cluster

$(SIDE_BY_SIDE) test-cluster: environment
plain-user lint-starters test-starters test-install test-browser test-cluster: toolchains
# It needs both cores to itself.
test-cluster: | $(if $(MAKECMDGOALS),$(filter $(SIDE_BY_SIDE),$(MAKECMDGOALS)),$(SIDE_BY_SIDE))

SHELL := bash
export TIMEFORMAT = %0R s, using %0U + %0S s of CPU
export REFEREE_TEST_NEWEST_PYTHON ?= /opt/python-newest/bin/python
unexport PYTHONDONTWRITEBYTECODE
# Chromium runs every test of the pages. Firefox repeats those in which browsers differ most.
test-browser: export PYTEST_ADDOPTS += -k 'not firefox or from_a_phone or each_forgery or every_position or keys'

# A step says at once that it has begun, and shows its output in one piece when it ends.
# It does not inherit this make's flags, or the starters' builds would.
step = @echo "-- $@ begins"; unset MAKEFLAGS MFLAGS MAKELEVEL; mkdir -p build/ci; \
	{ time $(1) </dev/null; } >build/ci/$@.log 2>&1; status=$$?; \
	printf '\n== %s\n%s\n' $@ "$$(cat build/ci/$@.log)"; exit $$status

$(TARGETS):
	$(call step,make $@)

$(SCRIPTS):
	$(call step,.ci/$@)
