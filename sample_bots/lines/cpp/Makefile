.PHONY: all lint clean

all:
	mkdir -p build
	$(CXX) -std=c++17 -O2 -Wall -Wextra -o build/bot *.cpp

lint:
	clang-tidy --quiet *.cpp -- -std=c++17 -Wall -Wextra

clean:
	rm -rf build
