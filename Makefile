SHELL := bash
.SHELLFLAGS := -euo pipefail -c
.DEFAULT_GOAL := help

BENCH ?= .
COUNT ?= 6
FUZZ ?= ^Fuzz
FUZZTIME ?= 10m
SOAKTIME ?= 10m
SDK_PYTHON ?= $(wildcard bin/.venv/bin/python)
PROBE ?= ../shared/probe/run

.PHONY: help run test race lint generate bench compare fuzz soak interop postgres browser probe release

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z]+:.*## / { printf "  make %-9s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

run: ## Run the word count example on the embedded worker
	@go run ./tools/flowdev run ./examples/wordcount

# Inlining takes a third of the time to compile these packages, and no allocation budget depends on them.
NOT_INLINED := github.com/flowgo/flowgo/examples github.com/flowgo/flowgo/flow-test \
	github.com/felixge github.com/google/go-cmp github.com/jackc github.com/spf13 go.uber.org
QUICK_BUILD := -ldflags=-s -gcflags=all=-dwarf=false $(NOT_INLINED:%='-gcflags=%/...=-dwarf=false -l')

# Go's test cache cannot see the binaries that tests build, nor files in other modules. lint runs vet.
# The flags go by way of GOFLAGS, so that the tests' own builds share the compiled packages.
# go list compiles everything first: a test that builds would otherwise compile the same packages beside go test.
# The longest package starts first, and with four at a time a test that waits leaves no core idle.
test: export GOFLAGS := $(shell go env GOFLAGS) $(QUICK_BUILD)
test: ## Run the tests of every module
	GOGC=400 go list -export work >/dev/null
	go test -vet=off -count=1 -p 4 ./tools/flowdev/internal/cli work

race: ## Run them with the race detector; needs a C compiler
	go test -race -vet=off -count=1 work

lint: bin/golangci-lint bin/buf ## Lint the Go code and the protocol
	scripts/each "$(CURDIR)/bin/golangci-lint" run --allow-serial-runners
	cd tools/browsertest && GOWORK=off "$(CURDIR)/bin/golangci-lint" run --allow-serial-runners
	go vet -tags interop,postgres,soak work
	bin/buf lint

generate: bin/buf bin/protoc-gen-go ## Generate the protocol's Go code
	bin/buf generate

bench: bin/benchstat ## Run the benchmarks that match BENCH, COUNT times, and compare with the last run
	@mkdir -p bin/bench
	go test -run '^$$' -bench '$(BENCH)' -benchmem -count $(COUNT) -timeout 0 work | tee bin/bench/running
	@cd bin/bench && { [ ! -f new ] || mv new old; } && mv running new && ../benchstat $$([ ! -f old ] || echo old) new

compare: ## Measure a companion's CPU over gRPC, beside a stock server and, where SDK_PYTHON has it, the official Python SDK
	go run ./tools/compare -python '$(SDK_PYTHON)'

fuzz: ## Run each fuzz target that matches FUZZ for FUZZTIME
	scripts/fuzz '$(FUZZ)' $(FUZZTIME)

# One package at a time, so that the figures print as they come and no other test disturbs them.
soak: ## Run a companion under faults and churn for SOAKTIME, and try the limits under a memory cap
	SOAKTIME=$(SOAKTIME) go test -tags soak -run Soak -count=1 -timeout 0 -p 1 -v ./flow-server/server ./tools/flowdev/internal/cli

interop: bin/.venv/installed ## Test against the official Python packages, and validate the manifests; needs python3
	go test -tags interop -count=1 -v ./flow-test/interop ./tools/compare

postgres: ## Test the database resource on a PostgreSQL that the test starts; needs its programs
	go test -tags postgres -count=1 ./examples/discounts

browser: ## Drive the page of flowdev run --ui, and save screenshots in bin/screenshots; needs Chromium
	GOWORK=off go test -C tools/browsertest -tags browser -count=1 .

probe: ## Check examples/reference from outside with the probe at PROBE
ifeq ($(wildcard $(PROBE)),)
	@echo "Skipped: there is no probe at $(PROBE)."
else
	go build -o bin/reference ./examples/reference
	$(PROBE) check bin/reference
endif

release: bin/apidiff bin/buf ## Check and tag modules, as in MODULES="flow-core@v0.2.0 flow-http@v0.1.1"
	scripts/release $(MODULES)

# Each build tool has a module of its own, so that none changes the versions that another is built with.
bin/%: tools/pinned/%/go.mod
	GOWORK=off go build -C $(<D) -o "$(CURDIR)/$@" tool

# The dot keeps the checks that walk the repository out of these packages' files.
bin/.venv/installed: flow-test/interop/testdata/requirements.txt
	python3 -m venv --clear $(@D)
	$(@D)/bin/pip install --quiet --disable-pip-version-check --only-binary :all: --requirement $<
	touch $@
