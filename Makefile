PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint index speed gpu

run: .venv/.installed
	$(BIN)/dendsom run $(ARGS)

test: .venv/.installed
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal $(ARGS)

lint: .venv/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

index: .venv/.installed
	$(BIN)/python -m dendsom_avalanche.registry dendsom_avalanche.builtin dendsom_avalanche.methods

# somoclu's build needs the installed NumPy, and fails if it finds nvcc without cuBLAS.
speed: .venv/.installed
	$(BIN)/pip install --quiet --editable ".[speed]"
	PATH=/usr/bin:/bin $(BIN)/pip install --quiet --no-build-isolation somoclu
	$(BIN)/python -m benchmarks.speed $(ARGS)

gpu: .venv/.installed
	$(BIN)/pip install --editable ".[cuda13,speed]"
	$(BIN)/python -c "from dendsom_avalanche.kernels import resolve_device; resolve_device('cuda')"
	$(BIN)/pytest -m gpu
	$(BIN)/python -m benchmarks.speed gpu $(ARGS)

.venv/.installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --editable ".[dev]"
	touch $@
