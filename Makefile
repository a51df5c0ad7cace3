# Every target does its own set-up. It needs only Python 3.11 or later.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

# Two test processes fill two cores, and more threads, or a second worker for each job, would only slow them.
test test-oldest test-newest: export OMP_NUM_THREADS = 1
test test-oldest test-newest: export LOKY_MAX_CPU_COUNT = 1

.PHONY: demo test test-oldest test-newest lint check docs

demo: $(VENV)/installed
	$(BIN)/cbir demo

# The tests start cbir hundreds of times, and a machine may be set never to write bytecode itself.
test: $(VENV)/installed-dev
	$(BIN)/python -m compileall -q cbir indexer storage
	$(BIN)/pytest --numprocesses 2 --dist loadfile

# The declared lower bounds on Python 3.11, and the latest releases on 3.14. uv finds or fetches each Python.
test-oldest: VERSION = 3.11
test-oldest: RESOLUTION = lowest-direct
test-newest: VERSION = 3.14
test-newest: RESOLUTION = highest
test-oldest test-newest: $(VENV)/installed-dev
	$(BIN)/uv venv --quiet --clear --python $(VERSION) $(VENV)/$@
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(VENV)/$@ --resolution $(RESOLUTION) --editable ".[dev]"
	$(VENV)/$@/bin/python -m compileall -q cbir indexer storage
	$(VENV)/$@/bin/pytest --numprocesses 2 --dist loadfile

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

check: lint test

docs: $(VENV)/installed-dev
	$(BIN)/python -m tests.cli_reference

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	touch $@

$(VENV)/installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) ".[dev]"
	touch $@ $(VENV)/installed
