# The protocol is in this folder, or at the top of the referee's checkout.
PROTO := $(firstword $(wildcard proto ../../proto) proto)
MAVEN := mvn --batch-mode --quiet -Dproto.folder=$(PROTO)

.PHONY: all lint clean

all:
	$(MAVEN) package

lint:
	$(MAVEN) checkstyle:check

clean:
	rm -rf build target
