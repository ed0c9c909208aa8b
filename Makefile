PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint speed

run: .venv/.installed
	$(BIN)/dendsom run $(ARGS)

test: .venv/.installed
	$(BIN)/pytest $(ARGS)

lint: .venv/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

speed: .venv/.installed
	$(BIN)/python -m benchmarks.speed $(ARGS)

.venv/.installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --editable ".[dev]"
	touch $@
