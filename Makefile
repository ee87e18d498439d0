PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
WATCH_VENV ?= .venv-watch

.PHONY: bench bench-gpu demo docs keywords pictures reference test test-slow lint lock watch-only

demo: $(VENV)/installed
	$(BIN)/veilcam demo

test: $(VENV)/installed
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile -m "not slow"

test-slow: $(VENV)/installed
	$(BIN)/pytest -m slow

bench: $(VENV)/installed
	$(BIN)/python benchmarks/speed

bench-gpu: $(VENV)/installed
	$(BIN)/python benchmarks/gpu

lint: $(VENV)/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

keywords: $(VENV)/installed
	$(BIN)/python tools/keywords.py

# Open build/manual/index.html. A broken link or anchor fails the build.
docs: $(VENV)/installed
	NO_MKDOCS_2_WARNING=1 $(BIN)/mkdocs build

reference: $(VENV)/installed
	$(BIN)/python -m tools.reference

# Its study is kept in build/pictures. Delete that folder to measure again.
pictures: $(VENV)/installed
	$(BIN)/python -m tools.pictures

# Keeps the versions that still fit pyproject.toml. `make lock LOCK_FLAGS=--upgrade` renews all.
lock:
	$(BIN)/uv pip compile pyproject.toml --extra dev --universal --python-version 3.11 --no-annotate \
		--quiet --custom-compile-command "make lock" --output-file requirements.lock $(LOCK_FLAGS)

watch-only:
	$(PYTHON) -m venv $(WATCH_VENV)
	$(WATCH_VENV)/bin/pip install --quiet --requirement requirements-watch.txt
	$(WATCH_VENV)/bin/pip install --quiet --no-deps .

$(VENV)/installed: pyproject.toml requirements.lock
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --constraint requirements.lock --editable ".[dev]"
	touch $@
