UDFS := $(notdir $(patsubst %/,%,$(dir $(wildcard udfs/*/main.go))))
TWINS := $(notdir $(patsubst %/,%,$(dir $(wildcard udfs/*/twin.rs))))
PLATFORMS := linux-amd64 linux-arm64 darwin-amd64 darwin-arm64
DIST := dist
DIST_FLAGS := -trimpath -ldflags=-s
LINT_VERSION := v2.16.0
LINT := .tools/golangci-lint-$(LINT_VERSION)/golangci-lint

.PHONY: all weir udfs rust c dist demo test race check e2e services-up services-down bench soak flink-answers clean

all: weir udfs

# Go's own cache decides what is out of date.
weir:
	CGO_ENABLED=0 go build -o bin/weir ./cmd/weir

udfs: $(UDFS:%=udf-%)

udf-%:
	GOOS=wasip1 GOARCH=wasm go build -buildmode=c-shared -o bin/udfs/$*.wasm ./udfs/$*

# These two need compilers for WebAssembly, which services/compilers installs.
rust:
	cargo build --release --target wasm32-unknown-unknown --target-dir target --examples
	mkdir -p bin/udfs
	for name in $(TWINS); do cp target/wasm32-unknown-unknown/release/examples/$$name.wasm bin/udfs/$$name-rust.wasm || exit; done

c:
	mkdir -p bin/udfs
	clang --target=wasm32 -std=c23 -O2 -Wall -Werror -nostdlib -Wl,--no-entry -o bin/udfs/wordcount-c.wasm examples/c/wordcount.c

dist: $(PLATFORMS:%=dist-%)
	cd $(DIST) && $(if $(shell command -v sha256sum),sha256sum,shasum -a 256) $(PLATFORMS:%=weir-%.tar.gz) >SHA256SUMS

dist-%: TARGET = CGO_ENABLED=0 GOOS=$(word 1,$(subst -, ,$*)) GOARCH=$(word 2,$(subst -, ,$*))
dist-%: FOLDER = $(DIST)/weir-$*
dist-%: udfs
	rm -rf $(FOLDER) && mkdir -p $(FOLDER)/bin/udfs
	$(TARGET) go build -buildvcs=auto $(DIST_FLAGS) -o $(FOLDER)/bin/weir ./cmd/weir
	cp $(UDFS:%=bin/udfs/%.wasm) $(FOLDER)/bin/udfs
	cp -R LICENSE README.md docs examples udfs $(FOLDER)
	$(TARGET) go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}' ./cmd/weir | sort -u | \
		while read -r path dir; do echo "==== $$path"; find "$$dir" -maxdepth 1 -type f \
			\( -iname 'LICEN*' -o -iname 'COPYING*' -o -iname 'NOTICE*' \) -exec cat {} +; done >$(FOLDER)/THIRD-PARTY-LICENSES
	tar -C $(DIST) -czf $(FOLDER).tar.gz weir-$* && rm -r $(FOLDER)

demo: weir udf-sensors
	bin/weir run bin/udfs/sensors.wasm --from examples/readings.jsonl --time ts --window tumble:1m

test:
	go test ./...

race:
	go test -race -short ./...

check: $(LINT)
	$(LINT) run
	go vet -tags e2e ./...
	GOOS=wasip1 GOARCH=wasm go vet ./abi/... ./sdk/... ./udfs/...
	go mod tidy -diff
	cargo fmt --all --check
	cargo clippy --all-targets -- -D warnings
	cargo clippy --lib --examples --target wasm32-unknown-unknown -- -D warnings

$(LINT):
	GOBIN=$(abspath $(dir $@)) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)

services-up:
	services/up

services-down:
	services/down

# Only the tests that make test lacks, and one package at a time, since they restart the servers.
e2e: FILES = $(shell grep -rlx --include='*_test.go' --exclude-dir='.?*' '//go:build e2e' .)
e2e: TESTS = $(shell sed -n 's/^func \(Test[A-Za-z0-9_]*\).*/\1/p' $(FILES) | paste -sd '|' -)
e2e: all
	@services/up && go test -tags e2e -p 1 -count 1 -timeout 15m -run '^($(TESTS))$$' $(sort $(dir $(FILES))); \
		status=$$?; services/down; exit $$status

bench: all rust
	go run ./bench $(BENCH)

soak:
	services/up kafka mysql && go test -tags e2e -count 1 -timeout 30m -v -run TestSoak ./cmd/weir -soak 20m; status=$$?; services/down; exit $$status

# Records again what real Flink answers to the SQL cases. It needs Java and Maven.
flink-answers:
	sql/testdata/flink/record $(TOPICS)

clean:
	rm -rf bin dist target
