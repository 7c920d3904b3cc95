"""The operators by which the compiler checks and computes extents."""

import numpy as np
from value_tests import assert_values, values_of

PARAMS = "%x: Tensor[(?, 2), float32], %y: Tensor[(?), float32]"


def inputs(rows, length):
    return {"x": np.zeros((rows, 2), np.float32), "y": np.zeros(length, np.float32)}


@values_of("evaluate_extents")
def test_formulas_take_the_sizes_of_the_run(baton):
    call = 'evaluate_extents((%x, %y), names=[["n", "?"], ["m"]], values=["2 * n + m", "(m + 1) / 2", "min(n, m)"], shape=[3])'
    (got,) = baton.run(f"def @main({PARAMS}) {{ {call} }}", inputs(3, 7))
    assert_values(call, got, np.int64([13, 4, 3]), tolerance=0)


@values_of("check_extents")
def test_a_check_passes_only_for_the_declared_shapes(baton):
    call = 'check_extents((%x, %y), shapes=[["n", "2"], ["2 * n + 1"]], subjects=["x", "y"])'
    (got,) = baton.run(f"def @main({PARAMS}) {{ {call} }}", inputs(3, 7))
    assert_values(call, got, np.array(True), tolerance=0)
    np.savez(baton.folder / "wrong.npz", **inputs(3, 8))
    assert "`2 * n + 1` is 7" in baton("run", "program.relay", "--inputs", "wrong.npz", expect=1).stderr
