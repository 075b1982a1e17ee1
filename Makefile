# Each target makes the environment that it needs. Choose an interpreter with `make test PYTHON=python3.12`.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip --disable-pip-version-check --quiet

# Tests run a process per core, so threads within each would only compete.
ONE_THREAD := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 MKL_NUM_THREADS=1 VECLIB_MAXIMUM_THREADS=1

.PHONY: demo test test-long test-oldest lint docs test-wheel benchmark

demo: $(VENV)/.installed
	$(BIN)/redcomp example multilabel
	$(BIN)/redcomp example weighted_one_against_all
	$(BIN)/redcomp example three_routes

test: $(VENV)/.installed-dev
	$(ONE_THREAD) $(BIN)/python -m pytest -q -n auto

test-long: $(VENV)/.installed-dev
	$(ONE_THREAD) $(BIN)/python tests/fuzzing.py
	$(ONE_THREAD) $(BIN)/python tests/composition.py

# In an environment of its own, since it replaces the libraries with the oldest that pyproject.toml allows.
test-oldest: $(VENV)/.created
	$(PIP) install uv
	$(BIN)/uv venv --quiet --clear --seed --python $(BIN)/python $(VENV)/oldest
	$(BIN)/uv pip install --quiet --python $(VENV)/oldest --resolution lowest-direct --editable '.[dask]'
	$(BIN)/uv pip install --quiet --python $(VENV)/oldest 'polars<2' pytest pytest-xdist
	$(ONE_THREAD) $(VENV)/oldest/bin/python -m pytest -q -n auto

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

docs: $(VENV)/.installed
	$(BIN)/python docs/generate_reference.py

test-wheel: $(VENV)/.installed-dev
	$(ONE_THREAD) $(BIN)/python -m pytest -q -m wheel tests/test_packaging.py

# Pass options as in `make benchmark ARGS='--only scale --write'`.
benchmark: $(VENV)/.installed-peers
	$(BIN)/python -m benchmarks $(ARGS)

$(VENV)/.created:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null || { \
		echo "redcomp needs Python 3.11 or later, but '$(PYTHON) --version' says: $$($(PYTHON) --version 2>&1)"; \
		echo "Name another interpreter, as in: make $(MAKECMDGOALS) PYTHON=python3.12"; \
		exit 1; } >&2
	$(PYTHON) -m venv $(VENV)
	@touch $@

$(VENV)/.installed: pyproject.toml | $(VENV)/.created
	$(PIP) install --editable .
	@touch $@

$(VENV)/.installed-dev: pyproject.toml | $(VENV)/.created
	$(PIP) install --editable '.[dev]'
	@touch $@ $(VENV)/.installed

$(VENV)/.installed-peers: benchmarks/requirements.txt $(VENV)/.installed
	$(PIP) install --requirement $<
	@touch $@
