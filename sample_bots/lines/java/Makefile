.PHONY: all lint clean

all:
	javac -encoding UTF-8 -d build *.java

lint:
	javac -encoding UTF-8 -Xlint:all -Werror -d build *.java

clean:
	rm -rf build
