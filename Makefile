PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
WATCH_VENV ?= .venv-watch

.PHONY: bench demo test test-slow lint watch-only

demo: $(VENV)/installed
	$(BIN)/veilcam demo

test: $(VENV)/installed
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile -m "not slow"

test-slow: $(VENV)/installed
	$(BIN)/pytest -m slow

bench: $(VENV)/installed
	$(BIN)/python benchmarks/speed

lint: $(VENV)/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

watch-only:
	$(PYTHON) -m venv $(WATCH_VENV)
	$(WATCH_VENV)/bin/pip install --quiet --requirement requirements-watch.txt
	$(WATCH_VENV)/bin/pip install --quiet --no-deps .

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@
