PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# The tested project's side: PyTorch pins CUDA packages that would clash with CuPy's.
LIBRARIES := $(VENV)/libraries
CHECK_PYTHON = $(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "numflake needs Python 3.11 or newer: set PYTHON=/path/to/python3.11.")'

.PHONY: demo test lint test-gpu gpu-report gpu-wheels test-libraries test-compat bench

demo: $(VENV)/.demo
	$(BIN)/python -m tests.demo

test: lint
	$(BIN)/pytest -n auto --maxprocesses 4 --dist worksteal -rs $(PYTEST_ARGS)

lint: $(VENV)/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test-gpu: $(VENV)/.test
	$(BIN)/pytest -m gpu -rs $(PYTEST_ARGS)

# These two use $(PYTHON) as it is, since that is the environment whose GPU libraries are in question.
gpu-report:
	@$(CHECK_PYTHON)
	$(PYTHON) -m benchmarks.gpu_report $(if $(WHEELS),--wheels $(WHEELS)) $(ARGS)

gpu-wheels:
	@$(CHECK_PYTHON)
	$(PYTHON) -m benchmarks.gpu_setup $(or $(WHEELS),$(error Name a folder, as in: make gpu-wheels WHEELS=build/wheels)) $(ARGS)

test-libraries: $(VENV)/.test $(LIBRARIES)/.installed
	LIBRARIES_PYTHON=$(abspath $(LIBRARIES))/bin/python $(BIN)/pytest -m libraries -n auto --maxprocesses 4 -rs $(PYTEST_ARGS)

test-compat: $(VENV)/.test
	$(BIN)/pytest -m compat -rs $(PYTEST_ARGS)

bench: $(VENV)/.bench
	$(BIN)/python -m benchmarks.$(or $(NAME),$(error Name one, as in: make bench NAME=rerun)) $(ARGS)

$(BIN)/python:
	@$(CHECK_PYTHON)
	$(PYTHON) -m venv $(VENV)

$(VENV)/.demo $(VENV)/.test $(VENV)/.bench: $(VENV)/.%: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[$*]'
	@touch $@

$(LIBRARIES)/.installed: tests/libraries.txt | $(BIN)/python
	$(PYTHON) -m venv $(LIBRARIES)
	$(LIBRARIES)/bin/python -m pip install --quiet --requirement tests/libraries.txt
	@touch $@
