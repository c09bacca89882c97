# Each target sets up what it needs in .venv, so a fresh machine needs only Python and make.
PYTHON ?= python3
BIN := .venv/bin
NEWER := .venv/python3.14
LOWEST := .venv/lowest

.PHONY: run test test-3.14 test-lowest lint reference docs bench

run: .venv/.base
	$(BIN)/da examples/digits.da

test: .venv/.test
	$(BIN)/pytest -n auto

# Python 3.14 counts references in its own way, on which changes in place depend.
test-3.14: $(NEWER)/.installed
	$(NEWER)/bin/pytest -n auto tests/interp tests/test_scripts.py

# The oldest libraries that pyproject.toml allows, in the tests that lean on them most.
test-lowest: $(LOWEST)/.installed
	$(LOWEST)/bin/pytest -n auto tests/data/formats tests/data/csv/test_whole.py tests/data/test_dates.py \
		tests/data/media/test_pictures.py tests/nn/files/test_files.py tests/frontends/test_repl_terminal.py \
		tests/host/test_border.py tests/estimators/test_sklearn.py::test_a_table_classifier_keeps_its_labels_and_reads_no_index \
		$(patsubst %,tests/builtins/test_%.py,figures table_series table_work tables tuning)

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

$(NEWER)/.installed: pyproject.toml
	@command -v micromamba >/dev/null || { echo "test-3.14 needs micromamba on the PATH" >&2; exit 1; }
	micromamba create --quiet --yes --prefix $(CURDIR)/$(NEWER) --channel conda-forge python=3.14 pip
	$(NEWER)/bin/pip install --quiet --no-compile --editable . hypothesis pytest pytest-xdist
	touch $@

$(LOWEST)/.installed: pyproject.toml
	$(PYTHON) -m venv $(LOWEST)
	sed -nE 's/^(    |sklearn = \[)"([a-z-]+)>=([0-9.]+).*/\2==\3/p' pyproject.toml > $(LOWEST)/bounds.txt
	$(LOWEST)/bin/pip install --quiet --no-compile --constraint $(LOWEST)/bounds.txt --editable ".[media]" \
		hypothesis pandas pexpect pyte pytest pytest-xdist scikit-learn xlsxwriter
	touch $@
