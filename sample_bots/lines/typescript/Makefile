.PHONY: all lint clean

all: node_modules
	npm run build

lint: node_modules
	npx tsc --noEmit
	npx --yes --prefer-offline @biomejs/biome@2.6.11 check --error-on-warnings *.ts

clean:
	rm -rf build node_modules

node_modules: package.json
	npm install --prefer-offline --no-package-lock --no-audit --no-fund
	touch $@
