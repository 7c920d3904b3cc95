"""The package comes from build/python, where CMake puts it if it finds nanobind."""

from pathlib import Path

import pytest

if not any((Path(__file__).resolve().parents[2] / "build" / "python" / "baton").glob("_core.*.so")):
    collect_ignore_glob = ["test_*.py"]


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
