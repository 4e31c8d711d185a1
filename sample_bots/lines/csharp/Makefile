BUILD := dotnet build --nologo --verbosity quiet --disable-build-servers --configuration Release --output bin

.PHONY: all lint clean

all:
	$(BUILD)

lint:
	$(BUILD) --no-incremental -warnaserror

clean:
	rm -rf bin obj
