"""Fixtures for the WebAssembly build. `make test-wasm` builds it and runs these tests."""

import copy

import pytest


@pytest.fixture
def wasm(baton):
    """Like `baton`, in a folder of its own."""
    program = copy.copy(baton)
    program.path = baton.root / "build" / "wasm" / "baton.js"
    if not program.path.exists():
        pytest.skip("`make wasm` has not been run")
    program.folder = baton.folder / "wasm"
    program.folder.mkdir()
    return program
