# The protocol is in this folder, or at the top of the referee's checkout.
PROTO := $(firstword $(wildcard proto ../../proto) proto)
STUBS := build/durak/v1/bot.pb.cc build/durak/v1/bot.grpc.pb.cc
SOURCES := $(wildcard *.cc)

CXXFLAGS ?= -O2
COMPILE = -std=c++17 -isystem build $(shell pkg-config --cflags grpc++ protobuf)

# On Linux gRPC goes into the binary, since the league's host may not have it.
# The linker then warns of dlopen and name look-ups, which a bot never uses.
# If your distribution lacks the static libraries, use: make STATIC=
STATIC ?= $(filter Linux,$(shell uname))
ifeq ($(STATIC),)
LIBRARIES = $(shell pkg-config --libs grpc++ protobuf)
else
LIBRARIES = -s -static -Wl,--start-group $(shell pkg-config --static --libs grpc++ protobuf) -Wl,--end-group
endif

.PHONY: all lint clean

all: build/bot

build/bot: $(SOURCES:%.cc=build/%.o) $(STUBS:.cc=.o)
	$(CXX) $(LDFLAGS) -o $@ $^ $(LIBRARIES)

build/%.o: %.cc $(wildcard *.h) $(STUBS)
	$(CXX) $(COMPILE) -Wall -Wextra $(CXXFLAGS) -c -o $@ $<

$(STUBS:.cc=.o): %.o: %.cc
	$(CXX) $(COMPILE) $(CXXFLAGS) -c -o $@ $<

build/%.pb.cc build/%.grpc.pb.cc: $(PROTO)/%.proto
	mkdir -p build
	protoc -I$(PROTO) --cpp_out=build --grpc_out=build \
		--plugin=protoc-gen-grpc="$$(command -v grpc_cpp_plugin)" $<

lint: $(STUBS)
	clang-tidy --quiet $(SOURCES) -- $(COMPILE) -Wall -Wextra

clean:
	rm -rf build
