PYTHON ?= python3
BIN := .venv/bin
STUBS := .venv/rp2-stubs
# The tests run in parallel, and the benchmarks compare on one core.
ONE_THREAD := OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1

.PHONY: demo test lint soak bench accuracy

demo: .venv/has-atline
	$(BIN)/atline demo

test: .venv/has-test
	$(ONE_THREAD) $(BIN)/pytest -n auto

lint: .venv/has-test .venv/has-lint $(STUBS)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy --config-file device/mypy-board.ini
	$(BIN)/lint-imports

soak: .venv/has-test
	$(ONE_THREAD) $(BIN)/pytest -n auto -m soak --timeout 3600

bench: .venv/has-test .venv/has-peers
	$(ONE_THREAD) $(BIN)/python -m tests.benchmarks

accuracy: .venv/has-test .venv/has-peers
	$(ONE_THREAD) $(BIN)/python -m tests.accuracy

$(STUBS): | $(BIN)/python
	$(BIN)/python -m pip install --quiet --target $@ micropython-rp2-stubs

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/has-atline: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	touch $@
