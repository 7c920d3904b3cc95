"""Building C and C++ against compiled libraries."""

import subprocess

import pytest


@pytest.fixture
def shell(tmp_path):
    """Runs a program in the test's folder, requires success, and gives its standard output."""

    def run(*words):
        done = subprocess.run(
            list(map(str, words)), cwd=tmp_path, capture_output=True, text=True, timeout=120, check=False
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run
