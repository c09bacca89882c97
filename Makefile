# Each target sets up what it needs in .venv, so a fresh machine needs only Python and make.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint reference docs bench

run: .venv/.base
	$(BIN)/da examples/digits.da

test: .venv/.test
	$(BIN)/pytest -n auto

lint: .venv/.test .venv/.lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python build_docs.py --check

reference: .venv/.media .venv/.onnx
	$(BIN)/python build_docs.py
	$(BIN)/python -m dalang.host.stub

docs: .venv/.docs
	$(BIN)/python -m dalang.reference.site

bench: .venv/.test .venv/.bench
	$(BIN)/python -m benchmarks

.venv/.base: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	$(BIN)/python -m compileall -q dalang
	touch $@

$(addprefix .venv/.,test lint docs media onnx bench): .venv/.%: .venv/.base
	$(BIN)/pip install --quiet --no-compile --editable ".[$*]"
	touch $@
