export CARGO_TARGET_DIR ?= target

.PHONY: all lint clean

all:
	cargo build --release
	mkdir -p build
	install "$(CARGO_TARGET_DIR)/release/bot" build/bot

lint:
	cargo clippy --release -- -D warnings
	cargo fmt --check

clean:
	rm -rf build target
