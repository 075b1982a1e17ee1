# Each target makes the environment that it needs. Choose an interpreter with `make test PYTHON=python3.12`.
PYTHON ?= python3
OLDEST_PYTHON ?= python3.11
NEWEST_PYTHON ?= python3.13
VENV ?= .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip --disable-pip-version-check --quiet
# The build without CUDA is much smaller, but there is none for macOS.
XGBOOST := $(if $(filter Darwin,$(shell uname)),xgboost,xgboost-cpu)

# Tests run a process per core, so threads within each would only compete.
ONE_THREAD := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 MKL_NUM_THREADS=1 VECLIB_MAXIMUM_THREADS=1

.PHONY: demo test test-long test-ways lint docs test-wheel benchmark
.PHONY: test-distributed test-versions test-portability test-oldest test-newest oldest-environment newest-environment

demo: $(VENV)/.installed
	$(BIN)/redcomp example multilabel
	$(BIN)/redcomp example weighted_one_against_all
	$(BIN)/redcomp example three_routes

test: $(VENV)/.installed-dev
	$(ONE_THREAD) $(BIN)/python -m pytest -q -n auto

test-long: test-ways
	$(ONE_THREAD) $(BIN)/python -m pytest -q -n auto -m long
	$(ONE_THREAD) $(BIN)/python tests/fuzzing.py

# Share the work, or go on after a stop, as in `make test-ways ARGS='--first 2500 --count 2500'`.
test-ways: $(VENV)/.installed-dev
	$(ONE_THREAD) $(BIN)/python tests/composition.py --processes $(ARGS)

# LightGBM and XGBoost listen on every interface, so they get a network of loopback alone. Linux only.
test-distributed: $(VENV)/.installed-dev
	$(PIP) install lightgbm $(XGBOOST)
	$(ONE_THREAD) unshare --map-root-user --net sh -c \
		'ip link set lo up && $(BIN)/python -m pytest -q tests/plugins/learners/test_boosted_partitions.py'

test-versions: test-portability test-oldest test-newest

test-portability: oldest-environment newest-environment
	$(ONE_THREAD) $(VENV)/newest/bin/python tests/portability.py $(VENV)/oldest/bin/python $(VENV)/newest/bin/python

test-oldest test-newest: test-%: %-environment
	$(ONE_THREAD) $(VENV)/$*/bin/python -m pytest -q -n auto

# These two are made anew each time, since what is newest changes while pyproject.toml does not.
oldest-environment: $(VENV)/.installed-uv
	$(BIN)/uv venv --quiet --clear --seed --python $(OLDEST_PYTHON) $(VENV)/oldest
	$(BIN)/uv pip install --quiet --python $(VENV)/oldest --resolution lowest-direct --editable '.[dask]'
	$(BIN)/uv pip install --quiet --python $(VENV)/oldest 'polars<2' pytest pytest-xdist

newest-environment: $(VENV)/.installed-uv
	$(BIN)/uv venv --quiet --clear --seed --python $(NEWEST_PYTHON) $(VENV)/newest
	$(BIN)/uv pip install --quiet --python $(VENV)/newest --upgrade --editable '.[dask]' \
		polars pytest pytest-xdist lightgbm $(XGBOOST)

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

$(VENV)/.installed-uv: | $(VENV)/.created
	$(PIP) install uv
	@touch $@

$(VENV)/.installed-peers: benchmarks/requirements.txt $(VENV)/.installed
	$(PIP) install --requirement $<
	@touch $@
