"""Every operator that runs has a value test, marked with `values_of`."""

import re
import runpy

import numpy as np
import pytest
from value_tests import CLAIMED, assert_values, values_of


def test_every_operator_that_runs_has_a_value_test(baton):
    for folder in ("ops", "nn"):
        for module in (baton.root / "tests" / folder).glob("test_*.py"):
            runpy.run_path(module)
    rows = re.findall(r"^\| `([\w.]+)\((.*)", baton("operators", "--markdown").stdout, re.MULTILINE)
    runnable = {name for name, description in rows if "cannot run it" not in description}
    assert sorted(runnable - CLAIMED) == [], "these need a test with `@values_of`"
    assert sorted(CLAIMED - runnable) == [], "these are not operators that run"


def test_a_value_test_fails_unless_it_compares_its_operators(monkeypatch):
    monkeypatch.setattr("value_tests.CLAIMED", set())

    @values_of("abs negative")
    def incomplete():
        assert_values("abs(%x)", np.ones(3), np.ones(3), tolerance=0)

    with pytest.raises(AssertionError, match=r"no call of \['negative'\]"):
        incomplete()
