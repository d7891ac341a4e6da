# Compatible with make 3.81, the version in macOS.

PYTHON ?= python3
TORCH_CPU_INDEX ?= https://download.pytorch.org/whl/cpu

VENV := .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip --disable-pip-version-check
TORCH := $(shell sed -n 's/^ *\(torch>=.*\)/\1/p' setup.cfg)
DEMO := data/demo
# Each test file runs on one worker, so its fixtures are built once. Slow files are scheduled first.
PARALLEL ?= --numprocesses auto --maxprocesses 8 --dist loadfile --no-loadscope-reorder

.PHONY: install demo test test-lowest lint snapshots demo-run docs bench cpu-torch

install: .venv/installed

demo: .venv/installed
	$(BIN)/python -m nmt.demo $(DEMO)
	$(BIN)/nmt train $(DEMO)/recipe.yaml --out runs/demo
	head -n 5 $(DEMO)/test.en
	head -n 5 $(DEMO)/test.en | $(BIN)/nmt translate -m runs/demo
	$(BIN)/nmt score -m runs/demo < /dev/null

test: .venv/installed-dev
	$(BIN)/python -m pytest $(PARALLEL) $(ARGS)

# Runs the tests in a second environment, with every dependency and extra pinned to its lower bound.
# torch is resolved as for `make install`, because an old CPU build may be unavailable.
test-lowest: .venv-lowest/installed
	.venv-lowest/bin/python -m pytest $(PARALLEL) $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

snapshots: .venv/installed-dev
	UPDATE_SNAPSHOTS=1 $(BIN)/python -m pytest tests/integration/test_interface_snapshots.py

# Retrains tests/fixtures/runs/demo, the run that the `trained_run` fixture loads.
demo-run: .venv/installed
	$(BIN)/python -m tests.helpers.demo_run

docs: .venv/installed
	$(BIN)/nmt recipes --reference > docs/reference.md

bench: .venv/installed-dev
	$(BIN)/python -m tests.benchmarks $(ARGS)

.venv/installed: setup.cfg | $(BIN)/pip
	@$(MAKE) --no-print-directory cpu-torch
	$(PIP) install --editable .
	@touch $@

.venv/installed-dev: .venv/installed
	$(PIP) install --editable ".[dev]"
	@touch $@

.venv-lowest/installed: setup.cfg
	@$(MAKE) --no-print-directory cpu-torch VENV=$(@D)
	sed -n '/^install_requires/,/^test =/s/^ *\([A-Za-z0-9_.-]*\)>=\([0-9.]*\).*/\1==\2/p' setup.cfg \
	  | grep -v '^torch==' > $(@D)/requirements.txt
	$(@D)/bin/python -m pip install --requirement $(@D)/requirements.txt --editable ".[test]"
	@touch $@

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || { \
	  echo "nmt needs Python 3.11 or newer, which '$(PYTHON)' is not." \
	    "Set PYTHON, as in: make install PYTHON=python3.12" >&2; exit 1; }
	$(PYTHON) -m venv $(VENV)

# On Linux, the default torch wheel depends on gigabytes of CUDA libraries. Without a GPU, install a
# CPU build from pip's configured index, else from TORCH_CPU_INDEX, else fall back to the default.
cpu-torch: | $(BIN)/pip
	@if [ "$$(uname)" = Linux ] && ! nvidia-smi -L > /dev/null 2>&1 \
	  && ! $(PIP) show torch > /dev/null 2>&1; then \
	  offered=$$($(PIP) index versions torch 2> /dev/null | grep -o '[0-9][0-9.]*+cpu' | head -n 1); \
	  { [ -n "$$offered" ] && $(PIP) install --no-deps "$(TORCH),==$$offered"; } \
	  || $(PIP) install --no-deps --retries 1 --timeout 15 --index-url "$(TORCH_CPU_INDEX)" "$(TORCH)" \
	  || echo "No CPU build of torch is available. Installing the default, larger build." >&2; \
	fi
