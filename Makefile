PYTHON ?= python3
BIN := .venv/bin
OLDER_DSH := .venv/dsh-0.1.5rc1 .venv/dsh-0.1.2rc1
WINDOWS_TESTS := tests/system/windows tests/system/releases/test_database.py \
	tests/engines/log/test_commit.py tests/engines/log/test_backups.py

.PHONY: demo test windows lint installed snapshots docs bench

demo: .venv/app
	$(BIN)/dsh-workbench --demo

test: .venv/dev $(OLDER_DSH)
	$(BIN)/pytest -n auto --dist loadfile

windows: .venv/dev
	$(BIN)/python .ci/windows.py .venv/wine -m pytest -p no:cacheprovider --tb=short $(WINDOWS_TESTS)

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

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

.venv/dsh-%: | $(BIN)/python
	$(BIN)/pip install --quiet --no-deps --target $@ deepseek-harness-runtime-bin==$*

.venv/app: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@ .venv/app
