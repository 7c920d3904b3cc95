"""The package comes from build/python, where CMake puts it if it finds nanobind."""

from pathlib import Path

import pytest

PACKAGE = Path(__file__).resolve().parents[2] / "build" / "python" / "baton"


class SkippedModule(pytest.Module):
    def collect(self):
        pytest.skip("the Python package is not built")


def pytest_pycollect_makemodule(module_path, parent):
    return None if any(PACKAGE.glob("_core.*.so")) else SkippedModule.from_parent(parent, path=module_path)


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
