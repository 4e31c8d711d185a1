RUFF ?= ruff

.PHONY: all lint clean

all:
	@echo "A Python bot needs no build."

lint:
	$(RUFF) check --no-cache
	$(RUFF) format --check --no-cache

clean:
	rm -rf __pycache__
