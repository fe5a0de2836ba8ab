PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint installed snapshots docs bench

demo: .venv/app
	$(BIN)/dsh-workbench --demo

test: .venv/dev
	$(BIN)/pytest -n auto --dist loadfile

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

snapshots: .venv/dev
	$(BIN)/pytest tests/screens/test_snapshots.py --snapshot-update

installed: .venv/dev
	$(BIN)/python .ci/installed.py

docs: .venv/app
	$(BIN)/dsh-workbench keys > docs/keys.md
	$(BIN)/python docs/screenshot.py

bench: .venv/dev
	$(BIN)/python -m benchmarks

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/app: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@ .venv/app
