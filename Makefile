# Lint, integration and bench install their own tools: see scripts/with-tools.

FILES = git ls-files --cached --others --exclude-standard
PYTHON_FILES = $(wildcard $(shell $(FILES) '*.py'))
SHELL_FILES = $(shell $(FILES) .ci scripts deployments | xargs grep -slE '^\#!.*[/ ](ba)?sh$$')
# The test files that reach a real Kafka or S3 under the tag `integration`. The others gain nothing from it.
# scripts/shards does the same for shards.
SERVICE_FILES = $(shell $(FILES) '*_test.go' | grep -v /shards_test.go | xargs grep -slE '^//go:build.* integration|/kafkatest"|KafkaShop|newCluster')
SERVICE_TESTS = $(shell grep -ohP '^func \KTest\w+' $(SERVICE_FILES) | paste -sd '|')
PYTHON_TOOL = scripts/with-tools python

.PHONY: build console lint-console test race lint lint-go lint-shell lint-python lint-compose lint-chart format integration service-tests differential api-check installed spark-tools bench

build:
	CGO_ENABLED=0 go build -trimpath -o bin/millrace ./cmd/millrace

# The bundle is committed, so only a change to the console needs this, and Node.
console:
	scripts/console build

test:
	go test ./...

# Tests of sizes take minutes under the race detector, so only `make test` runs them, and all seeds.
# The real process would be compiled anew, and without the detector. The packages
# whose tests mostly compute run under it as part of the server's tests.
race:
	CGO_ENABLED=1 MILLRACE_SEEDS=2 go test -race -vet=off -skip 'TestAHuge|TestMoreKeysThanFit|TestAQueryKeepsToItsMemory|TestABodyMayHave|TestTheRealProcess|TestCostlySQL' \
		$$(go list ./... | grep -vE '/shared/(aggregate|calendar|column|columnfile|csvfile|delta|event|expr|rollup|sql)$$')

lint: lint-go lint-shell lint-python lint-compose lint-chart lint-console

lint-go:
	scripts/with-tools linters golangci-lint run --build-tags integration

lint-shell:
	scripts/with-tools linters shellcheck $(SHELL_FILES)

lint-python:
	$(PYTHON_TOOL) ruff check --config scripts/pyproject.toml $(PYTHON_FILES)
	$(PYTHON_TOOL) ruff format --check --config scripts/pyproject.toml $(PYTHON_FILES)
	$(PYTHON_TOOL) mypy --config-file scripts/pyproject.toml $(PYTHON_FILES)

lint-compose:
	env -u MILLRACE_TOKEN scripts/with-tools compose docker-compose --profile grafana config --quiet

lint-chart:
	scripts/chart

lint-console:
	scripts/console lint

format:
	scripts/console format
	scripts/with-tools linters golangci-lint fmt
	$(PYTHON_TOOL) ruff format --config scripts/pyproject.toml $(PYTHON_FILES)

integration:
	$(PYTHON_TOOL) python -m unittest harness.rows_test soakcheck.history_test soakcheck.resources_test
	$(MAKE) --jobs=2 --output-sync service-tests differential api-check installed spark-tools
	scripts/console test
	scripts/cluster --check
	scripts/shards --quick
	scripts/spark --quick
	scripts/flights
	scripts/flights --cluster minio

# These mostly wait, on SeaweedFS's locks above all, so other steps run beside them.
service-tests:
	scripts/services run go test -tags integration -count=1 -run '^($(SERVICE_TESTS))$$' $(sort $(dir $(addprefix ./,$(SERVICE_FILES))))

differential:
	scripts/differential

api-check:
	scripts/api

installed:
	scripts/installed

spark-tools:
	scripts/with-tools spark true

# For example: make bench ARGS='--events 1000000 --only ingest'
bench:
	scripts/bench $(ARGS)
