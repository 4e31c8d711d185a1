export CARGO_TARGET_DIR ?= target

.PHONY: all clean

# Needs `rustup target add wasm32-wasip1`.
all:
	cargo build --release --target wasm32-wasip1
	mkdir -p build
	install "$(CARGO_TARGET_DIR)/wasm32-wasip1/release/bot.wasm" build/bot.wasm

clean:
	rm -rf build target
