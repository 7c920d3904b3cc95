"""Fixtures for the tests that drive the built program."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from value_tests import Calls

ROOT = Path(__file__).resolve().parent.parent


class Baton:
    """The program under test: `build/baton`, or the one that the variable BATON names."""

    path = Path(os.environ.get("BATON", ROOT / "build" / "baton")).resolve()
    root = ROOT

    def __init__(self, folder):
        self.folder = folder

    def __call__(self, *words, expect=0, input=None, cwd=None, env=None):
        """Runs a command in the test's own folder, and requires the exit status unless `expect` is None."""
        done = subprocess.run(
            [self.path, *map(str, words)],
            input=input,
            cwd=cwd or self.folder,
            env=env and {**os.environ, **env},
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=300,
            check=False,
        )
        assert expect is None or done.returncode == expect, done.stdout + done.stderr
        return done

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return path

    def run(self, program, inputs, *options, params=None):
        """Runs a program's text on a dict of arrays, and gives the list of its results."""
        np.savez(self.folder / "inputs.npz", **inputs)
        if params is not None:
            np.savez(self.folder / "params.npz", **params)
            options = (*options, "--params", "params.npz")
        self(
            "run",
            self.write("program.relay", program),
            "--inputs",
            "inputs.npz",
            "--output",
            "out.npz",
            *options,
        )
        with np.load(self.folder / "out.npz") as results:
            return [results[f"output_{i}"] for i in range(len(results))]


@pytest.fixture
def baton(tmp_path):
    return Baton(tmp_path)


@pytest.fixture
def calls(baton):
    return Calls(baton)
