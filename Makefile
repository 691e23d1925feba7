# Every target sets up .venv first. Those that compile also install clang if no fit one is there.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
READY := $(VENV)/.installed

# `make bench REFERENCE=DIR BENCH="compile -k gemm"`; DIR holds AMD's opus/opus.hpp.
REFERENCE ?=
BENCH ?=
# A Python that has Triton, if the one in .venv does not.
TRITON ?=

.PHONY: demo test lint test-exhaustive test-clang23 generate format bench compiler hip clean

demo: compiler
	$(BIN)/opusgen build --arch gfx950
	$(BIN)/python examples/demo.py

test: hip lint
	$(BIN)/pytest -n auto

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

test-exhaustive: hip
	$(BIN)/pytest -n auto -m exhaustive
	$(BIN)/opusgen test --arch all

test-clang23: compiler
	sh scripts/install-clang.sh 23
	$(BIN)/pytest -n auto -m "" -k clang23
	OPUSGEN_CXX=clang++-23 $(BIN)/opusgen test --arch all

generate: $(READY)
	$(BIN)/opusgen build

format: $(READY)
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .
	clang-format-22 -i $$(git ls-files 'opusgen/*.hpp')

bench: compiler
	$(BIN)/python -m benchmarks $(if $(REFERENCE),--reference '$(REFERENCE)') $(if $(TRITON),--triton '$(TRITON)') $(BENCH)

# A compiler is fit if the harness can build for this arch with it, and read the result.
NEWEST_ARCH = gfx1250
demo: NEWEST_ARCH = gfx950
compiler: $(READY)
	@$(BIN)/python -c "from opusgen.harness import build_source as build; \
	  build('__global__ void k() {}', '$(NEWEST_ARCH)').kernel('k').assembly" 2>/dev/null || sh scripts/install-clang.sh 22

# The tests also build whole programs, with HIP's headers and ROCm's device libraries.
hip: compiler
	@$(BIN)/python -c "from opusgen.harness.rocm import find_rocm; from opusgen.harness.toolchain import find_toolchain; \
	  t = find_toolchain('$(NEWEST_ARCH)'); assert find_rocm(t, []) and t.start(whole_program=True, with_rocm=True)" \
	  2>/dev/null || { sh scripts/install-clang.sh 22 && sh scripts/install-hip.sh; }

$(READY): pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@

clean:
	rm -rf $(VENV) .toolchain dist .mypy_cache .ruff_cache .pytest_cache
