PINS := etcd=3.4.16 kubernetes-server=1.34.3 kubernetes-client=1.34.3 prometheus=2.34.0 \
	traefik=3.7.1 kubernetes-helm=4.2.0 golangci-lint=2.12.2
CACHE := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/haldane
TOOLS := tools-$(firstword $(shell echo $(PINS) | cksum))

# Set HALDANE_LAB_TOOLS to a folder with the same programs, and nothing is installed from conda-forge.
export HALDANE_LAB_TOOLS ?= $(CACHE)/$(TOOLS)/bin

# The real node's programs, from Debian, and the libraries that nft and runc need.
NODE_PACKAGES := containerd runc containernetworking-plugins nftables busybox-static \
	libnftables1 libnftnl11 libmnl0 libjansson4 libgmp10 libxtables12 libedit2 libseccomp2
NODE_TOOLS := $(CACHE)/node-$(firstword $(shell echo $(NODE_PACKAGES) | cksum))

# More stores for the providers' tests, and promtool, which conda-forge's Prometheus comes without.
STORE_PACKAGES := prometheus victoria-metrics
STORES := $(CACHE)/stores-$(firstword $(shell echo $(STORE_PACKAGES) | cksum))
export HALDANE_LAB_STORES := $(STORES)/usr/bin
export PATH := $(PATH):$(HALDANE_LAB_STORES)

# The tests upgrade from this commit's binary and chart. Move it on after each release.
LAST_RELEASE := fc746fb8fa34b1672db9e2b75b336885d4391fbc
export HALDANE_LAST_RELEASE := $(CACHE)/release-$(LAST_RELEASE)

# As in a release. With cgo, kustomize would link in Go's plugins, and with them every function that nothing calls.
BUILD := CGO_ENABLED=0 go build

PACKAGES ?= ./...
TESTFLAGS ?=
# The targets of bench-scale are set against this commit.
EARLIER ?= fc746fb8fa34b1672db9e2b75b336885d4391fbc
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
ARCHS ?= amd64 arm64
VERSION ?= $(shell git describe --tags --match "v*" --dirty 2>/dev/null || sed -n "s/^appVersion: //p" deploy/chart/Chart.yaml)

.DEFAULT_GOAL := build
.PHONY: build tools last-release test node-programs test-node lint generate image image-files dist demo lab bench-traffic bench-faults bench-scale bench-release bench-observe help

build: ## Build bin/haldane
	$(BUILD) -o bin/haldane ./cmd/haldane

tools: ## Install the lab's programs from conda-forge, and two more stores from Debian, into the cache
ifeq ($(HALDANE_LAB_TOOLS),$(CACHE)/$(TOOLS)/bin)
	@lab/install-tools.sh "$(CACHE)" $(TOOLS) $(PINS)
endif
	@if command -v apt-get >/dev/null; then lab/install-debian.sh "$(STORES)" $(STORE_PACKAGES); fi

# With the tests' flag, the two share what is compiled of their dependencies.
last-release: ## Build the last release from Git into the cache, for the test of an upgrade
	@lab/build-release.sh $(LAST_RELEASE) "$(HALDANE_LAST_RELEASE)" -race

# `go list` downloads and compiles first: the tests have no network, and a compile would starve them.
# The real servers are timed, and the end-to-end tests fill two cores, so each come after the rest, and alone.
test: tools ## Run all tests with the race detector (narrow with PACKAGES= and TESTFLAGS=)
	@go list -race -export -deps -test $(PACKAGES) >/dev/null
	@if go list $(PACKAGES) | grep -q /lab/e2e; then $(MAKE) --no-print-directory last-release; fi
	@if go list $(PACKAGES) | grep -q /lab/servers && command -v npm >/dev/null; then npm ci --silent --ignore-scripts --prefix lab/servers/testdata/node; fi
	@for pick in "-v -e /lab/servers -e /lab/e2e" /lab/servers /lab/e2e; do \
		packages=$$(go list $(PACKAGES) | grep $$pick) || continue; \
		go test -race -vet=off -timeout 20m -exec "'$(CURDIR)/lab/isolate.sh'" $(TESTFLAGS) $$packages || exit; \
	done

# With the image's flags, all three share what is compiled of their dependencies.
node-programs: export GOGC ?= 400
node-programs:
	@$(MAKE) --no-print-directory image ARCHS="$$(go env GOARCH)" REGISTRY=
	GOFLAGS= $(BUILD) -trimpath -ldflags=-s -o bin/ ./lab/cmd/shop
	GOFLAGS= CGO_ENABLED=0 go test -trimpath -ldflags=-s -vet=off -c -o bin/node.test ./lab/node

test-node: tools node-programs ## Test the image and the chart on a real kubelet, in namespaces of its own (narrow with TESTFLAGS=)
	@lab/install-debian.sh "$(NODE_TOOLS)" $(NODE_PACKAGES)
	@cd lab/node && HALDANE_NODE_TOOLS="$(NODE_TOOLS)" exec ../../bin/node.test -test.timeout=15m $(TESTFLAGS)

lint: tools ## Run golangci-lint
	"$(HALDANE_LAB_TOOLS)/golangci-lint" run $(PACKAGES)

generate: tools ## Regenerate the deep-copy code, the CRDs, the plain manifest and the reference
	go tool controller-gen object crd paths=./config/... output:crd:dir=deploy/chart/definitions
	go test ./deploy ./internal/cli/commands -run IsCurrent -update

# With the image's flags, the builder shares what is compiled of their dependencies.
MKIMAGE = GOFLAGS= CGO_ENABLED=0 go run -trimpath ./deploy/mkimage --version "$(VERSION)" --archs "$(ARCHS)"

image: ## Build dist/haldane-image.tar for ARCHS, and with REGISTRY= push it there
	@$(MKIMAGE) --registry "$(REGISTRY)"

# For the Dockerfile.
image-files:
	@$(MKIMAGE) --files-only --dir dist/image-files

dist: tools ## Build dist/: an archive for each of PLATFORMS, the image, the chart and the plain manifest
	@rm -rf dist
	@$(MAKE) --no-print-directory image REGISTRY=
	@deploy/dist.sh "$(VERSION)" $(PLATFORMS)

demo: tools ## Watch one release be promoted and one rolled back, on a local cluster
	$(BUILD) -o bin/ ./cmd/haldane ./lab/cmd/lab
	@bin/lab demo

lab: tools ## Run that cluster for trying things, until Ctrl-C
	$(BUILD) -o bin/ ./cmd/haldane ./lab/cmd/lab
	@bin/lab up

bench-traffic: tools ## Count failed requests and served shares through each router
	$(BUILD) -o bin/ ./cmd/haldane ./lab/cmd/lab
	@lab/isolate.sh bin/lab bench-traffic

bench-faults: tools ## Simulate 100,000 rollouts, and break the lab in a hundred ways
	$(BUILD) -o bin/ ./cmd/haldane ./lab/cmd/lab
	go test ./lab/simulation -count=1 -v -run TestPromisesHoldWhateverHappens -rollouts 100000 >bin/simulated.txt || { cat bin/simulated.txt; exit 1; }
	go test ./lab/replicas -count=1 -exec "'$(CURDIR)/lab/isolate.sh'" -run TestReplicas -stuck 50
	@lab/isolate.sh bin/lab bench-faults --simulated bin/simulated.txt

bench-scale: tools ## Compare memory, CPU and API requests with the commit EARLIER, and measure up to 5,000 apps (narrow with BENCHFLAGS=)
	$(BUILD) -o bin/ ./cmd/haldane ./lab/cmd/lab
	@commit=$$(git rev-parse --verify --quiet "$(EARLIER)^{commit}" || echo "$(EARLIER)"); \
		CI=true CGO_ENABLED=0 lab/build-release.sh "$$commit" "$(CACHE)/earlier-$$commit" && \
		lab/isolate.sh bin/lab bench-scale --earlier "$(CACHE)/earlier-$$commit" $(BENCHFLAGS)

bench-release: ## Time whole releases on simulated traffic, and count the requests that broken ones harm
	@go run ./lab/cmd/releasebench

bench-observe: ## Count false alarms and misses on simulated releases that are only observed
	@go run ./lab/cmd/releasebench -observed -runs 30

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "  make %-14s %s\n", $$1, $$2}' $(MAKEFILE_LIST)
