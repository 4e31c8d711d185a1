.PHONY: all clean

# Needs `rustup target add wasm32-wasip1`.
all:
	mkdir -p build
	rustc --edition=2021 --target wasm32-wasip1 -O -C strip=debuginfo -o build/bot.wasm main.rs

clean:
	rm -rf build
