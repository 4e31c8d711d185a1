MAVEN := mvn --batch-mode --quiet

.PHONY: all lint clean

all:
	$(MAVEN) package

lint:
	rm -rf target/classes
	$(MAVEN) compile -Dmaven.compiler.failOnWarning

clean:
	rm -rf target
