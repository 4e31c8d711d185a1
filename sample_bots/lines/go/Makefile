.PHONY: all lint clean

all:
	go build -o build/bot .

lint:
	go vet ./...
	! gofmt -l . | grep .

clean:
	rm -rf build
