# Each target first installs what it lacks. ARGS goes to the program, as in: make run ARGS=live
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
SETUP := PYTHON='$(PYTHON)' VENV='$(VENV)' sh scripts/setup.sh

.PHONY: run test lint bench wheels

run:
	@$(SETUP) run
	@$(BIN)/rtflms $(ARGS)

# Many tests start a process, which would otherwise compile all of our modules again.
test: export PYTHONDONTWRITEBYTECODE :=
test: lint
	$(BIN)/pytest -n 2 --dist loadgroup $(ARGS)

lint:
	@$(SETUP) test
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench:
	@$(SETUP) bench
	$(BIN)/python -m benchmarks $(ARGS)

wheels:
	@$(SETUP) test
	$(BIN)/python scripts/check_wheels.py
	$(BIN)/python scripts/check_lower_bounds.py $(ARGS)
