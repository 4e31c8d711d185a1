.PHONY: all clean

# Needs wasi-sdk, or Debian's clang, lld, wasi-libc and libclang-rt-dev-wasm32.
all:
	mkdir -p build
	clang --target=wasm32-wasi -O2 -Wall -Wextra -Wl,--strip-debug -o build/bot.wasm *.c -lm

clean:
	rm -rf build
