.PHONY: all lint clean

all:
	mkdir -p build
	rustc --edition=2021 -O -C strip=debuginfo -o build/bot main.rs

lint:
	clippy-driver --edition=2021 -D warnings --emit=metadata=- main.rs >/dev/null
	rustfmt --edition=2021 --check main.rs

clean:
	rm -rf build
