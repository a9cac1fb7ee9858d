PYTHON ?= python3
BIN := .venv/bin
# Tests start many processes, and each would compile the package again.
unexport PYTHONDONTWRITEBYTECODE
READY := .venv/.installed

.PHONY: demo test test-tools lint bench lock

demo: $(READY)
	$(BIN)/pentad demo

test: test-tools
	$(BIN)/pytest -n auto --dist loadfile

# Confident AI's clients, TypeScript and two agent frameworks, which the tests drive unmodified,
# each in an environment of its own.
test-tools: $(READY)
	$(BIN)/python -m tests.support.clients
	$(BIN)/python -m tests.otlp.frameworks.setups

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(READY)
	$(BIN)/python -m benchmarks

lock: $(BIN)/uv
	$(BIN)/uv pip compile --quiet --universal --all-extras --no-header --no-annotate \
		--python-version 3.11 pyproject.toml -o requirements.lock

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check uv

$(READY): pyproject.toml requirements.lock | $(BIN)/uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python -r requirements.lock -e .
	touch $@
