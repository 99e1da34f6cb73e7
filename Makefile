# Each target makes the virtual environment that it needs. PYTHON must be 3.11 or later.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test test-slow lint reference benchmark

demo: $(VENV)/installed
	$(BIN)/bayes-psrl reproduce

test: $(VENV)/installed-dev
	$(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile

test-slow: $(VENV)/installed-dev
	$(BIN)/pytest -m slow

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

reference: $(VENV)/installed
	$(BIN)/python docs/make_reference.py

benchmark: $(VENV)/installed-dev .venv-peers/installed
	$(BIN)/python -m benchmarks $(SECTIONS)

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/installed-dev: $(VENV)/installed
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@

# The peers' pins conflict with ours and with each other's, and statrl needs Python 3.12.
.venv-peers/installed:
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/pip install --quiet rlberry==0.6.0 gymnasium==0.29.1 setuptools mdpsolver quantecon pymdptoolbox
	.venv-peers/bin/pip install --quiet --no-deps statrl statisticalrl-learners
	touch $@
