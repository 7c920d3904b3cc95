# `make demo` and `make test` are all that a fresh Debian 12 needs. CONTRIBUTING.md describes the other targets.
PYTHON := .venv/bin/python
EXAMPLE := examples/network
# The conformance cases are kept beside the checkout, not in it.
SHARED := ../shared
QUICK_TESTS := $(addprefix tests/,text types formatter linter lsp project ops nn python inspect docs)

.PHONY: build python demo wasm test quick test-wasm test-editors lint check-grammar conformance packages clean

build:
	@scripts/install-dependencies.sh
	@cmake --preset release --log-level=WARNING >/dev/null
	cmake --build build --parallel $$(nproc) --target baton

python:
	@scripts/install-dependencies.sh --python

demo: build
	python3 $(EXAMPLE)/make_data.py build/demo
	build/baton check $(EXAMPLE)/stripes.relay
	build/baton lint $(EXAMPLE)/stripes.relay
	build/baton fmt --check $(EXAMPLE)/stripes.relay
	build/baton compile $(EXAMPLE)/stripes.relay --params build/demo/weights.safetensors -o build/demo/stripes.so
	build/baton run build/demo/stripes.so --inputs build/demo/image.safetensors

wasm:
	@scripts/install-dependencies.sh
	scripts/build-wasm.sh

test: python build
	cmake --build build --parallel $$(nproc)
	ctest --preset release --parallel $$(nproc)
	$(PYTHON) -m pytest --numprocesses auto --ignore tests/editors --ignore tests/wasm

quick: python build
	$(PYTHON) -m pytest --numprocesses auto $(QUICK_TESTS)

test-wasm: python build wasm
	$(PYTHON) -m pytest --numprocesses auto tests/wasm

test-editors: build wasm
	editors/test.sh --numprocesses auto

lint: python build
	@scripts/install-dependencies.sh libclang-22-dev
	scripts/lint.sh

check-grammar:
	scripts/grammar.sh --check

conformance: python build
	BATON_SHARED=$(SHARED) $(PYTHON) -m pytest --capture=no tests/shared

packages: python build wasm
	scripts/build-packages.sh

clean:
	rm -rf build dist .venv
