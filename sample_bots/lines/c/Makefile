.PHONY: all lint clean

all:
	mkdir -p build
	$(CC) -O2 -Wall -Wextra -o build/bot *.c -lm

lint:
	clang-tidy --quiet *.c -- -Wall -Wextra

clean:
	rm -rf build
