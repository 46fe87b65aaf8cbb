PYTHON ?= python3
BIN := .venv/bin
INSTALL ?= $(BIN)/python -m pip install --quiet --disable-pip-version-check
PYTEST := $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile
FUZZ ?= 20

.PHONY: run test check bench fuzz vendor pins

run: .venv/base  ## Start the dashboard. Options go in ARGS: make run ARGS="--port 9000"
	$(BIN)/retally serve $(ARGS)

test: .venv/dev  ## Run the tests
	$(PYTEST) $(ARGS)

check: .venv/dev  ## Formatting, lint, types and the direction of imports
	$(BIN)/ruff format --check
	$(BIN)/ruff check
	$(BIN)/mypy
	$(BIN)/lint-imports

fuzz: .venv/dev  ## The seeded fuzzing and the kills, FUZZ times as long
	RETALLY_FUZZ=$(FUZZ) $(PYTEST) tests/faults tests/formats tests/reading $(ARGS)

bench: .venv/dev  ## Time Retally against its targets. Choose with ARGS="--help"
	$(BIN)/python -m benchmarks $(ARGS)

vendor:  ## Fetch the pinned htmx, Plotly and fonts again. Needs npm
	$(PYTHON) tools/vendor.py

pins: .venv/dev  ## Write the versions now installed to constraints.txt
	$(BIN)/python -m pip list --format freeze --exclude-editable \
		--exclude pip --exclude setuptools --exclude torch > constraints.txt

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Retally needs Python 3.11 or later. Try: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/base: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing Retally into .venv. This takes a minute or two."
	$(INSTALL) --constraint constraints.txt --editable .
	@touch $@

.venv/dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --constraint constraints.txt --editable '.[dev]'
	@touch $@ .venv/base
