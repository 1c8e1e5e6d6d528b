PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-slow test-training test-wheel lint peers

demo: .venv/installed
	$(BIN)/aerloom demo --overwrite

test: .venv/installed-dev
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 -m "not slow and not training"

test-slow: .venv/installed-dev
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 -m slow

test-training: .venv/installed-train
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 -m training

test-wheel: .venv/installed-dev
	$(BIN)/python scripts/try_package.py wheel

lint: .venv/installed-train
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# The benchmark's peers need another OpenCV, so they get an environment of their own.
peers:
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/pip install --quiet -r benchmarks/peers/requirements.txt

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@

.venv/installed-train: .venv/installed-dev
	$(BIN)/pip install --quiet --editable ".[train]"
	touch $@
