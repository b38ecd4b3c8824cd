# The modules of this repository. Importers get only the first.
MODULES := . doctor provider sandbox
SANDBOX := bin/sandbox
GOLANGCI_LINT ?= golangci-lint
# Its cache holds absolute paths, so two checkouts cannot share one.
export GOLANGCI_LINT_CACHE ?= $(CURDIR)/bin/lint-cache
ACTIONLINT ?= actionlint
SHELLCHECK ?= shellcheck
RUFF ?= ruff
TY ?= ty
# It must be able to import moto, whose types the patches are checked against.
PYTHON ?= python
# RUN=TestName narrows e2e, e2e-all and conformance. STACK=name chooses a stack other than the selected one.
RUN ?= .
# The changelog's first heading names the last release.
LAST_RELEASE = $(shell sed -n '/^.. After /{s///p;q;}' CHANGELOG.md)
PULUMI_FLAGS = $(if $(STACK),--stack $(STACK)) $(ARGS)

# The sandbox compiles with the same flags, and Pulumi with -trimpath, so that all of them share Go's build cache.
UNSHARED := $(shell cat sandbox/internal/toolchain/unshared.txt)
export GOFLAGS := $(shell go env GOFLAGS) -trimpath $(UNSHARED:%='-gcflags=%=-l -dwarf=false')
# Compiling is most of a first run. These let the compiler and the linter trade memory for time. A real deployment's providers should not.
ifeq ($(filter preview up destroy,$(MAKECMDGOALS)),)
export GOGC ?= 400
export GOMEMLIMIT ?= 6GiB
endif

.DEFAULT_GOAL := help
.PHONY: help test docs golden compat lint lint-python lint-workflows consumer e2e e2e-all e2e-charts e2e-languages sdks conformance soak bench demo demo-shell doctor sandbox tools preview up destroy kubeconfig rename

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  %-14s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

# With ./..., go would also compile some 50 programs that have no tests. `make lint` checks those.
TESTED := '{{if or .TestGoFiles .XTestGoFiles}}{{.ImportPath}}{{end}}'
test: ## Run the unit tests, which need only Go
	set -e; for module in $(MODULES); do tested=$$(go list -C $$module -f $(TESTED) ./...); go test -C $$module -short -vet=off $$tested; done

docs: ## Write docs/reference and the plugin's schema from the Go comments and Pulumi.yaml
	go run ./internal/reference
	go run -C provider ./internal/schema/write

golden: ## Rewrite the golden files of URNs and create-only inputs; docs/dev/releases.md says when
	go test -vet=off ./components/conformance -run TestURNsAndCreateOnlyInputsAreKept -update

compat: ## Check the promises to users of the last release, or of BASE=commit. ONLY=quick needs no sandbox
	go run -C sandbox ./internal/compat -base "$${BASE:-$(LAST_RELEASE)}" -only "$$ONLY"

lint: lint-python lint-workflows ## Run go vet and golangci-lint on every module, and check the Python and the workflows
	@command -v $(GOLANGCI_LINT) >/dev/null || { echo "golangci-lint v2 is not on PATH; see docs/dev/contributing.md" >&2; exit 1; }
	set -e; for module in $(MODULES); do (cd $$module && go vet ./... && $(GOLANGCI_LINT) run ./...); done
	go run -C sandbox ./internal/awsplugin/inmodule sh -c 'go vet . && $(GOLANGCI_LINT) run --config "$(CURDIR)/.golangci.yml" .'

lint-python: ## Run ruff and the type checker ty on the sandbox's patches to moto
	@for tool in $(RUFF) $(TY) $(PYTHON); do command -v $$tool >/dev/null || { echo "$$tool is not on PATH; see docs/dev/contributing.md" >&2; exit 1; }; done
	$(RUFF) check
	$(RUFF) format --diff
	$(TY) check --error-on-warning --python "$$(command -v $(PYTHON))" --project sandbox/internal/cloud/moto/patches

lint-workflows: ## Run actionlint, with shellcheck, on our workflow and the one that users copy, and shellcheck on the guards' scripts
	@for tool in $(ACTIONLINT) $(SHELLCHECK); do command -v $$tool >/dev/null || { echo "$$tool is not on PATH; see docs/dev/contributing.md" >&2; exit 1; }; done
	$(SHELLCHECK) components/internal/guard/*.sh sandbox/demo.sh
	$(ACTIONLINT) -shellcheck $(SHELLCHECK) .github/workflows/*.yml examples/github-actions/*.yml

e2e: tools ## Deploy the core scenarios in the sandbox
	go test -C sandbox -vet=off -count=1 -timeout 60m -parallel 4 -run '$(RUN)' ./...

e2e-all: tools ## Deploy every scenario in the sandbox
	go test -C sandbox -vet=off -count=1 -timeout 120m -parallel 4 -run '$(RUN)' -v ./e2e ./internal/compat -all

e2e-charts: tools ## Run the tests that use charts with real ones: make e2e-charts CHARTS=folder
	@test -d "$(CHARTS)" || { echo "name a folder of charts, as docs/dev/sandbox-charts.md shows: make e2e-charts CHARTS=folder" >&2; exit 1; }
	go test -C sandbox -vet=off -count=1 -timeout 120m -parallel 1 -run '$(if $(filter .,$(RUN)),Chart|GitOps|TeamCluster|KarpenterChanges,$(RUN))' -v ./e2e -all -charts "$$(cd "$(CHARTS)" && pwd)"

e2e-languages: tools ## Deploy the TypeScript and YAML programs in the sandbox, and compile the Python one
	go test -C sandbox -vet=off -count=1 -timeout 120m -parallel 4 -run '$(if $(filter .,$(RUN)),^TestLanguage,$(RUN))' -v ./e2e -all

sdks: ## Generate the TypeScript and Python SDKs from provider/schema.json into sdk/, with a package for npm
	go run -C sandbox ./internal/sdks ../provider/schema.json ../sdk

conformance: ## Run the Gateway API's conformance suite against the GatewayClass, in the sandbox
	go build -C sandbox -o ../bin/conformance ./internal/conformance
	cd sandbox && ../bin/conformance -run '$(RUN)' -log "$(CURDIR)/bin/conformance.log" $(ARGS)

consumer: tools ## Import the library from a module zip and from a git URL, preview both, and try `make rename`
	go test -C sandbox -vet=off -count=1 -timeout 60m -run TestConsumer -v ./e2e -all

soak: tools ## Deploy and destroy the full stack ten times, and again under faults. SEED=2 moves the faults
	go test -C sandbox -vet=off -count=1 -timeout 180m -parallel 5 -run '$(if $(filter .,$(RUN)),TestSoak|TestFault,$(RUN))' -v ./e2e -soak 10 $(if $(SEED),-seed $(SEED))

bench: ## Measure what docs/dev/performance.md reports. ONLY=all adds the first runs, and ONLY=name picks a group
	go run -C sandbox ./internal/bench $(ONLY)

demo: sandbox ## Preview, deploy, ask for the URL and destroy the ready-made program in the sandbox
	@$(SANDBOX) run -zone example.com -- sh sandbox/demo.sh bin/demo.log

demo-shell: sandbox doctor ## Deploy the same in the sandbox, and keep it running in a shell with curl, kubectl and eksdoctor
	@PATH="$(CURDIR)/bin:$$PATH" $(SANDBOX) run -zone example.com -- sh sandbox/demo.sh bin/demo-shell.log shell

doctor: ## Build eksdoctor, as bin/eksdoctor
	go build -C doctor -o ../bin/eksdoctor ./cmd/eksdoctor

sandbox: ## Build the sandbox command, as bin/sandbox
	go build -C sandbox -o ../$(SANDBOX) ./cmd/sandbox

tools: sandbox ## Install the sandbox's tools now, not on first use
	$(SANDBOX) install

preview: ## Preview the ready-made program on AWS
	pulumi preview $(PULUMI_FLAGS)

up: ## Deploy the ready-made program on AWS
	pulumi up $(PULUMI_FLAGS)

destroy: ## Destroy the stack on AWS
	pulumi destroy $(PULUMI_FLAGS)

kubeconfig: ## Write the stack's kubeconfig to ./kubeconfig
	@umask 077; config=$$(pulumi stack output kubeconfig $(PULUMI_FLAGS)) && printf '%s\n' "$$config" > kubeconfig
	@echo 'export KUBECONFIG="$(CURDIR)/kubeconfig"'

rename: ## Move the module to another path: make rename MODULE=github.com/you/ekskit
	@test -n "$$MODULE" && go mod edit -module "$$MODULE" -print >/dev/null || { echo "name the new path as Go imports it: make rename MODULE=github.com/you/ekskit" >&2; exit 1; }
	OLD=$$(go list -m) && export OLD && git grep --no-index --exclude-standard -IlzF "$$OLD" | xargs -0 perl -pi -e 's/\Q$$ENV{OLD}\E/$$ENV{MODULE}/g'
	gofmt -w .
