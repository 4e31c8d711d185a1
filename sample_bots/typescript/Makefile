# The protocol is in this folder, or at the top of the referee's checkout.
PROTO := $(firstword $(wildcard proto ../../proto) proto)
STUBS := gen/durak/v1/bot.ts
INSTALLED := node_modules/.package-lock.json

.PHONY: all lint clean

# One file with gRPC inside, so the league's host needs only Node.
all: $(STUBS)
	npx tsc
	npx esbuild src/bot.ts --bundle --platform=node --target=node20 --outfile=build/bot.js

$(STUBS): $(PROTO)/durak/v1/bot.proto buf.gen.yaml $(INSTALLED)
	npx buf generate $(PROTO)
	touch $@

$(INSTALLED): package-lock.json
	npm ci
	touch $@

lint: $(STUBS)
	npx tsc
	npx biome check --error-on-warnings src

clean:
	rm -rf build gen node_modules
