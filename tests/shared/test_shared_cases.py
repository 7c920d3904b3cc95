"""The conformance and fault cases, which are kept beside the checkout. `make conformance` runs them."""

import os
import subprocess
from pathlib import Path

import pytest


def test_conformance_and_fault_cases(baton):
    if "BATON_SHARED" not in os.environ:
        pytest.skip("the conformance and fault cases take long; `make conformance` runs them")
    cases = Path(os.environ["BATON_SHARED"]).resolve()
    if not (cases / "conformance").is_dir():
        pytest.skip(f"there are no conformance and fault cases in {cases}")
    assert subprocess.run([baton.root / "scripts" / "conformance.sh", cases], check=False).returncode == 0
