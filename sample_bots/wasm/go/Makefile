.PHONY: all clean

# Needs Go 1.21 or later.
all:
	mkdir -p build
	GOOS=wasip1 GOARCH=wasm go build -o build/bot.wasm .

clean:
	rm -rf build
