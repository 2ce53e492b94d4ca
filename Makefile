PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# The tested project's side: PyTorch pins CUDA packages that would clash with CuPy's.
LIBRARIES := $(VENV)/libraries
# GitHub's description of its API. tests/standin/openapi.py names the same version.
OPENAPI_VERSION := 24.0.0
OPENAPI := build/openapi-$(OPENAPI_VERSION)/api.github.com.json
CHECK_PYTHON = $(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "numflake needs Python 3.11 or newer: set PYTHON=/path/to/python3.11.")'

.PHONY: demo test lint test-gpu gpu-report gpu-wheels test-libraries test-compat bench

demo: $(VENV)/.demo
	$(BIN)/python -m tests.demo

test: lint $(OPENAPI)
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

$(OPENAPI):
	@mkdir -p $(@D)
	@cd $(@D) && npm pack --silent @octokit/openapi@$(OPENAPI_VERSION) \
		&& tar -xzf *.tgz package/generated/$(@F) && mv package/generated/$(@F) . && rm -r *.tgz package \
		|| echo "npm could not fetch GitHub's OpenAPI description, so the stand-in is not checked against it."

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
