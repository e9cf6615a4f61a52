# Needs only Python 3.11+ and make: uv goes into .tools, and the locked dependencies into .venv.
PYTHON ?= python3
UV := .tools/bin/uv
BIN := .venv/bin
# Every computing process imports the same libraries, so they are compiled once.
export UV_COMPILE_BYTECODE ?= 1

.PHONY: install serve quick test lint bench generate

install: $(UV)
	$(UV) sync --frozen --python $(PYTHON)

$(UV):
	$(PYTHON) -m venv .tools
	.tools/bin/pip install --quiet 'uv>=0.13,<0.14'

serve: install
	$(BIN)/evenhand serve $(ARGS)

# Tests run side by side, so more threads in each would only compete.
quick test: export OPENBLAS_NUM_THREADS = 1

quick: install
	$(BIN)/pytest -n 2 --dist loadgroup -m "not slow" $(ARGS)

# A third process fills the time that tests of faults spend waiting. Files keep their order, as
# the default would leave those with few, long tests until last.
test: install
	$(BIN)/pytest -n 3 --dist loadgroup --no-loadscope-reorder $(ARGS)

lint: install
	$(UV) lock --check
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: install
	$(BIN)/python -m benchmarks $(ARGS)

# Rewrites the client's typed methods, requests and results, and the manual's page of warnings.
generate: install
	$(BIN)/python -m scripts.generate_client
	$(BIN)/python -m scripts.generate_warnings
