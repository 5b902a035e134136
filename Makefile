PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable
PYTEST := $(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile
# What errorbar-client ships, which must also run on Python 3.10.
CLIENT_FILES = $(addprefix app/errorbar/,$(filter-out py.typed,$(shell $(BIN)/python -c \
	"import tomllib; print(*tomllib.load(open('client/pyproject.toml', 'rb'))['tool']['hatch']['build']['hooks']['custom']['parts'])")))

# Tests start many processes, and each would compile the whole package again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run install test test-slow lint format generate bench studies soak coverage-study gate-study resampling-study monitor-study slice-study weak-slice-study sample-size-study proxy-label-study test-peers

run: .venv/.has-service  ## Serve on SQLite with local workers; ARGS="--port 9000" passes options
	$(BIN)/errorbar serve $(ARGS)

install: .venv/.has-extras  ## Build .venv with every extra

test: install
	$(PYTEST) -m 'not slow' $(ARGS)

test-slow: install  ## The tests that start their own services, drive a browser, install packages or simulate at length
	$(PYTEST) -m slow $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy --python-version 3.10 --follow-imports silent $(CLIENT_FILES)
	$(BIN)/lint-imports

format: install
	$(BIN)/ruff check --fix --exit-zero --quiet .
	$(BIN)/ruff format .

generate: install  ## Rewrite the files that tests hold equal to the code
	$(BIN)/python -m tests.api.test_openapi > openapi/openapi.json
	$(BIN)/python -m tests.stats.metrics.test_metrics_page > docs/metrics.md

bench: install  ## ARGS names modules of benchmarks/speed; all by default
	$(BIN)/python -m benchmarks.speed $(ARGS)

studies: .venv/.has-ppi  ## Rerun every study and the soak, and list the missed targets; ARGS names some
	$(BIN)/python -m benchmarks $(ARGS)

soak: install
	$(BIN)/python -m benchmarks.soak $(ARGS)

coverage-study: install
	$(BIN)/python -m benchmarks.coverage $(ARGS)

gate-study: install
	$(BIN)/python -m benchmarks.gates $(ARGS)

resampling-study: install
	$(BIN)/python -m benchmarks.resampling $(ARGS)

monitor-study: install
	$(BIN)/python -m benchmarks.monitors $(ARGS)

slice-study: install
	$(BIN)/python -m benchmarks.slices $(ARGS)

weak-slice-study: install
	$(BIN)/python -m benchmarks.weak_slices $(ARGS)

sample-size-study: install
	$(BIN)/python -m benchmarks.sample_sizes $(ARGS)

proxy-label-study: .venv/.has-ppi
	$(BIN)/python -m benchmarks.proxy_labels $(ARGS)

test-peers: install
	bash tests/peers/run

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.has-service: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	@touch $@

.venv/.has-extras: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[postgres,celery,onnx,skops,dev]'
	@touch $@ .venv/.has-service

# The peer of the study of proxy labels.
.venv/.has-ppi: .venv/.has-extras
	$(BIN)/python -m pip install --quiet --constraint constraints.txt ppi-python
	@touch $@
