UDFS := $(notdir $(patsubst %/,%,$(dir $(wildcard udfs/*/main.go))))
TWINS := $(notdir $(patsubst %/,%,$(dir $(wildcard udfs/*/twin.rs))))
PLATFORMS := linux-amd64 linux-arm64 darwin-amd64 darwin-arm64
DIST := dist
DIST_FLAGS := -trimpath -ldflags=-s
LINT_VERSION := v2.16.0
LINT := .tools/golangci-lint-$(LINT_VERSION)/golangci-lint

# One setting for all, so that each package is compiled once. Tests leave vet to make check.
export CGO_ENABLED := 0
TEST := go test -vet=off

.PHONY: all weir udfs rust c dist demo test race check e2e services-up services-down bench soak flink-answers clean

all: weir udfs

# Go's own cache decides what is out of date.
weir:
	go build -o bin/weir ./cmd/weir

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

dist-%: TARGET = GOOS=$(word 1,$(subst -, ,$*)) GOARCH=$(word 2,$(subst -, ,$*))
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
	$(TEST) ./...

# The packages that are left out start no goroutine.
race:
	CGO_ENABLED=1 $(TEST) -race -short $$(go list ./... | grep -Ev '/(abi|formats|operators|record|sdk|udfs|meter)(/|$$)')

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

# The tests that make test lacks, or runs on a fake. Packages that share a server run one at a time, since they restart it.
e2e: FAKED = $(patsubst %,./connectors/kafka/%_test.go,conformance source sink)
e2e: FILES = $(FAKED) $(shell grep -rlx --include='*_test.go' --exclude-dir='.?*' '//go:build e2e' .)
e2e: TESTS = $(shell sed -n 's/^func \(Test[A-Za-z0-9_]*\).*/\1/p' $(FILES) | paste -sd '|' -)
e2e: RUN = $(TEST) -tags e2e -p 1 -count 1 -timeout 15m -run '^($(TESTS))$$'
e2e: BESIDE = ./connectors/rabbitmq/ ./internal/project/ ./sdk/rust/
e2e: LAST = ./internal/manual/
e2e: all
	@trap services/down EXIT; services/up || exit; status=0; \
		$(RUN) $(BESIDE) & \
		$(RUN) $(filter-out $(BESIDE) $(LAST),$(sort $(dir $(FILES)))) || status=1; \
		wait $$! || status=1; \
		$(RUN) $(LAST) && exit $$status

bench: all rust
	go run ./bench $(BENCH)

soak:
	services/up kafka mysql && go test -tags e2e -count 1 -timeout 30m -v -run TestSoak ./cmd/weir -soak 20m; status=$$?; services/down; exit $$status

# Records again what real Flink answers to the SQL cases. It needs Java and Maven.
flink-answers:
	sql/testdata/flink/record $(TOPICS)

clean:
	rm -rf bin dist target
