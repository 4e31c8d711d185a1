# Needs nlohmann/json: Debian's nlohmann-json3-dev, or Homebrew's nlohmann-json.
FLAGS := -std=c++17 -Wall -Wextra $(addprefix -isystem ,$(wildcard /opt/homebrew/include))

.PHONY: all lint clean

all:
	mkdir -p build
	$(CXX) $(FLAGS) -O2 -o build/bot *.cpp

lint:
	clang-tidy --quiet --header-filter='request\.h' *.cpp -- $(FLAGS)

clean:
	rm -rf build
