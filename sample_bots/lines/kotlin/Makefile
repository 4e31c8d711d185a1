GSON_VERSION := $(shell sed -n 's/.*:gson:\(.*\)".*/\1/p' build.gradle.kts)
GSON := build/gson-$(GSON_VERSION).jar

.PHONY: all lint clean

all:
	gradle --quiet installDist

# This needs kotlinc and Maven, and no Gradle.
lint: $(GSON)
	kotlinc -Werror -classpath $(GSON) -d build/lint src/main/kotlin

clean:
	rm -rf build .gradle .kotlin

$(GSON):
	mvn --batch-mode --quiet dependency:copy -Dartifact=com.google.code.gson:gson:$(GSON_VERSION) -DoutputDirectory=build
