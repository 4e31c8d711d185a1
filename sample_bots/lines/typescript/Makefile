.PHONY: all lint clean

all: node_modules
	npx tsc

lint: node_modules
	npx tsc --noEmit
	npx biome check --error-on-warnings *.ts

clean:
	rm -rf build node_modules

node_modules: package.json
	npm install --prefer-offline --no-package-lock --no-audit --no-fund
	touch $@
