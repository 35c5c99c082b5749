# Each target makes the environment that it needs. Only Python 3.11 or later is assumed.
PYTHON ?= python3
DEMO ?= tercet-demo
BIN := .venv/bin
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest -n auto --maxprocesses 4 --dist loadgroup

.PHONY: demo setup lint check test wheel-test

demo: .venv-core/installed
	.venv-core/bin/tercet demo "$(DEMO)"

setup: .venv/installed
	.ci/install-browser $(BIN)/python

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

check: lint
	$(PYTEST) -q -m "not slow"

test: setup
	$(PYTEST)

wheel-test:
	PYTHON=$(PYTHON) .ci/test-wheel

.venv-core/installed: pyproject.toml
	$(PYTHON) -m venv .venv-core
	.venv-core/bin/pip install -e .
	touch $@

.venv/installed: pyproject.toml constraints-dev.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -c constraints-dev.txt -e ".[server,modeling,ray,dev]"
	$(BIN)/python -m compileall -q tercet
	touch $@
