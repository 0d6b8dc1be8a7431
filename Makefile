# Each target first installs what it lacks. ARGS goes to the program, as in: make run ARGS=live
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
SETUP := PYTHON='$(PYTHON)' VENV='$(VENV)' sh scripts/setup.sh

.PHONY: run test kernels lint bench wheels

run:
	@$(SETUP) run
	@$(BIN)/rtflms $(ARGS)

# Many tests start a process, which would otherwise compile all of our modules again. And BLAS's
# threads would spin against the other worker.
test: export PYTHONDONTWRITEBYTECODE :=
test: export OPENBLAS_NUM_THREADS := 1
test:
	@$(SETUP) test
	@$(MAKE) --no-print-directory -j 2 lint kernels
	$(BIN)/pytest -n 2 --dist loadgroup $(ARGS)

# Here once, and not in each worker.
kernels:
	$(BIN)/python -c "import rtflms; rtflms.Identifier(8000).prepare()"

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
