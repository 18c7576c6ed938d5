PREFIX ?= /usr/local
VERSION ?= 0.1.0
# The architectures of the machines that an installed sandhub_host can set up.
HOST_ARCHS ?= amd64 arm64
IMAGE ?= localhost/sandhub
IMAGE_ARCH ?= $(own_arch)
BENCH ?= .
TESTBED_TOOLS ?= /var/tmp/sandhub-tools

SHELL := bash
.SHELLFLAGS := -o pipefail -c
export TESTBED_TOOLS
export CHECKPOINT_DISABLE := 1

own_os := $(shell go env GOOS)
own_arch := $(shell go env GOARCH)
# With these tags, builds with and without cgo share their compiled packages. A Mac needs its own resolver.
pure := $(if $(filter linux,$(own_os)),netgo osusergo)
go_build := CGO_ENABLED=0 go build -trimpath -tags '$(pure) withinner' -ldflags '-X main.version=$(VERSION)'
inner_build := CGO_ENABLED=0 go build -trimpath -buildvcs=false -tags '$(pure)' -ldflags -s
with_duckdb := CGO_ENABLED=1 go build -trimpath -tags '$(pure) withinner duckdb_arrow' -ldflags '-s -X main.version=$(VERSION)'
with_tools := export PATH="$(TESTBED_TOOLS)/bin:$$PATH";
for_hosts := bin/sandhub_linux_amd64 bin/sandhub_linux_arm64
for_nodes := bin/sandhub-node_linux_amd64 bin/sandhub-node_linux_arm64
# sandhub and sandhub-node carry the inner agent for their own architecture.
inner_for = internal/inner/program/$1/sandhub-inner.gz
inners := $(call inner_for,amd64) $(call inner_for,arm64)
own_inner := $(call inner_for,$(own_arch))
xterm := hubserver/internal/pages/static/xterm

.DEFAULT_GOAL := build
.DELETE_ON_ERROR:
.NOTPARALLEL:
# The binaries are phony because Go knows best whether they are stale.
.PHONY: dev test build install release docs e2e e2e-host bench testbed-needs bin/sandhub bin/terraform-provider-sandhub bin/sandhub-sql bin/sandhub-duckdb $(for_hosts)
.PHONY: bin/sandhub-node bin/sandhub-inner $(for_nodes) $(inners)
.PHONY: lint lint-tools lint-go lint-python lint-shell lint-web lint-terraform

dev: bin/sandhub
	bin/sandhub dev

test:
	go test -race ./...

build: bin/sandhub bin/sandhub-node bin/sandhub-inner bin/terraform-provider-sandhub bin/sandhub-sql bin/sandhub_linux_$(own_arch) bin/sandhub-node_linux_$(own_arch)

bin/sandhub: $(xterm)/LICENSE $(own_inner)
	$(go_build) -o $@ ./cmd/sandhub

bin/sandhub-node: $(own_inner)
	$(go_build) -o $@ ./cmd/sandhub-node

bin/sandhub-inner:
	$(inner_build) -o $@ ./cmd/sandhub-inner

$(inners): $(call inner_for,%):
	GOOS=linux GOARCH=$* $(inner_build) -o bin/sandhub-inner_linux_$* ./cmd/sandhub-inner
	gzip -n <bin/sandhub-inner_linux_$* >$@

bin/terraform-provider-sandhub:
	$(go_build) -o $@ .

bin/sandhub-sql:
	$(with_duckdb) -o $@ ./cmd/sandhub-sql
	ln -sf sandhub-sql $@_$(own_os)_$(own_arch)

# A hub that can run queries in its own process.
bin/sandhub-duckdb: $(xterm)/LICENSE $(own_inner)
	$(with_duckdb) -o $@ ./cmd/sandhub

# sandhub_host uploads those that suit the machine, from beside the provider.
$(for_hosts): bin/sandhub_linux_%: bin/sandhub $(call inner_for,%)
	$(if $(filter linux_$*,$(own_os)_$(own_arch)),ln -sf sandhub $@,GOOS=linux GOARCH=$* $(go_build) -o $@ ./cmd/sandhub)

$(for_nodes): bin/sandhub-node_linux_%: bin/sandhub-node $(call inner_for,%)
	$(if $(filter linux_$*,$(own_os)_$(own_arch)),ln -sf sandhub-node $@,GOOS=linux GOARCH=$* $(go_build) -o $@ ./cmd/sandhub-node)

install: build $(HOST_ARCHS:%=bin/sandhub_linux_%) $(HOST_ARCHS:%=bin/sandhub-node_linux_%)
	DESTDIR="$(DESTDIR)" scripts/install "$(PREFIX)"

image_sql := $(if $(filter-out 0,$(IMAGE_SQL)),bin/sandhub-sql)
.PHONY: image
image: bin/sandhub_linux_$(IMAGE_ARCH) bin/sandhub-node_linux_$(IMAGE_ARCH) $(image_sql)
	scripts/build-image '$(IMAGE)' $(IMAGE_ARCH) $(image_sql)

release:
	scripts/release $(VERSION)

docs: lint-tools
	$(with_tools) scripts/provider-docs

e2e: testbed-needs
	$(with_tools) scripts/e2e

e2e-host: bin/terraform-provider-sandhub bin/sandhub_linux_amd64 bin/sandhub-node_linux_amd64
	scripts/install-tools host
	$(with_tools) scripts/e2e-host

bench: testbed-needs
	scripts/install-tools bench
	$(with_tools) trap 'e2e/testbed down' EXIT; e2e/testbed up \
		&& e2e/testbed run go test -tags e2e -run '^$$' -bench '$(BENCH)' -benchtime 1x -timeout 60m ./bench

# The testbed has no network.
testbed-needs: build bin/sandhub-duckdb
	scripts/install-tools e2e
	go mod download

lint: lint-go lint-python lint-shell lint-web lint-terraform

lint-tools:
	scripts/install-tools lint

# -race, so that what this compiles serves the tests too.
lint-go: lint-tools
	$(with_tools) GOFLAGS=-race golangci-lint run --allow-parallel-runners
	GOOS=darwin GOARCH=arm64 go build -gcflags='all=-N -l -dwarf=false' -o /dev/null ./cmd/...

lint-python: lint-tools
	$(with_tools) ruff check --no-cache --extend-select ANN,B,I,UP && ruff format --no-cache --check
	$(with_tools) mypy --strict --ignore-missing-imports --cache-dir /dev/null hubserver/internal/kernel/launcher.py

lint-shell: lint-tools
	$(with_tools) git ls-files --cached --others --exclude-standard \
		| xargs awk 'FNR == 1 && /^#!.*sh$$/ { print FILENAME } { nextfile }' \
		| xargs shellcheck

lint-web: node_modules/.linters
	npm run --silent lint

lint-terraform: lint-tools bin/terraform-provider-sandhub
	$(with_tools) terraform fmt -check -diff -recursive
	$(with_tools) scripts/validate-examples $(VERSION)
	$(with_tools) scripts/provider-docs --check

$(xterm)/LICENSE: package-lock.json | node_modules/go.mod
	mkdir -p $(xterm)
	cp node_modules/@xterm/xterm/{lib/xterm.js,css/xterm.css} node_modules/@xterm/addon-{fit,web-links}/lib/addon-*.js $(xterm)
	cat node_modules/@xterm/{xterm,addon-fit,addon-web-links}/LICENSE >$@

# Some npm packages hold Go code. A go.mod keeps ./... from descending to it.
node_modules/go.mod: package-lock.json
	@command -v npm >/dev/null || { echo "npm is needed to fetch the web terminal, xterm.js. Install Node.js 20 or later." >&2; exit 1; }
	npm ci --omit=dev
	echo 'module node_modules' >$@

node_modules/.linters: package-lock.json
	npm ci --include=dev
	echo 'module node_modules' >node_modules/go.mod
	touch $@
