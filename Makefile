# `make demo` and `make test` are all that a fresh Debian 12 needs.
PYTHON := .venv/bin/python
EXAMPLE := examples/network
SHARED := ../shared

.PHONY: build demo test lint conformance python clean

build:
	@scripts/install-dependencies.sh
	@CC=clang-22 CXX=clang++-22 LDFLAGS=-fuse-ld=lld cmake -S . -B build -G Ninja --log-level=WARNING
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

test: python build
	cmake --build build --parallel $$(nproc)
	ctest --test-dir build --output-on-failure --parallel $$(nproc)
	$(PYTHON) -m pytest --numprocesses auto

lint: python build
	scripts/lint.sh

# The conformance cases are kept beside the checkout, not in it.
conformance: python build
	BATON_SHARED=$(SHARED) $(PYTHON) -m pytest --capture=no tests/shared

clean:
	rm -rf build .venv
