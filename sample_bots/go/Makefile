# The protocol is in this folder, or at the top of the referee's checkout.
PROTO := $(firstword $(wildcard proto ../../proto) proto)
STUBS := gen/durak/v1/bot_grpc.pb.go
ARCH ?= amd64

# A static binary needs nothing from the league's host.
export CGO_ENABLED := 0

.PHONY: all linux lint clean

all: $(STUBS)
	go build -ldflags='-s -w' -o build/bot .

linux: $(STUBS)
	GOOS=linux GOARCH=$(ARCH) go build -ldflags='-s -w' -o build/bot .

# The generator runs here, whichever system the bot is built for.
$(STUBS): $(PROTO)/durak/v1/bot.proto
	GOOS= GOARCH= go run ./stubgen $(PROTO)

lint: $(STUBS)
	go vet ./...
	! gofmt -l . | grep .

clean:
	rm -rf build gen
