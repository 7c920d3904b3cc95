"""Kernels with open extents give NumPy's answers in every variant, and on both sides of each threshold."""

import re

import numpy as np
import pytest
from guarded_calls import call_guarded

from .cases import TOLERANCE
from .open_cases import OPEN_CASES


@pytest.mark.parametrize("name", OPEN_CASES)
def test_sizes_in_turn_on_one_context(baton, target, name):
    case = OPEN_CASES[name]
    remarks = case.compile(baton, *target, "--remarks").stderr
    # The limits follow the target and the cost model, so the sizes around them come from the remarks.
    limits = {
        int(number) for note in re.findall(r"\(for (.*)\)", remarks) for number in re.findall(r"\d+", note)
    }
    sizes = [*case.sizes, *(size for limit in sorted(limits) for size in case.around(limit))]
    calls = [case.call_at(size) for size in sizes]
    for results in call_guarded(baton.folder / "model.so", calls, [1]):
        for size, (got,), (_, (wanted,)) in zip(sizes, results, calls, strict=True):
            tolerance = TOLERANCE.get(case.dtype, 0)
            margin = tolerance * np.abs(wanted).max(initial=0)
            np.testing.assert_allclose(got, wanted, rtol=tolerance, atol=margin, err_msg=str(size))


@pytest.mark.parametrize("name", ["dense", "dense_float16"])
def test_variants_share_their_weights(baton, name):
    case = OPEN_CASES[name]
    done = case.compile(baton, "--target", "cuda", "--remarks", "--output-format", "json")
    assert done.stderr.count("(for ") >= 3
    weight_bytes = int(re.search(r'"weight_bytes":\s*(\d+)', done.stdout)[1])
    assert weight_bytes < 1.1 * sum(value.nbytes for value in case.weight_values().values())


def test_scheduled_variants_can_be_read_back(baton, target):
    case = OPEN_CASES["attention"]
    loops = baton("compile", baton.write("p.relay", case.program), *target, "--emit", "loops").stdout
    inputs, (wanted,) = case.call_at((2, 20, 24))
    (got,) = baton.run(loops, dict(zip(case.shapes, inputs, strict=True)), *target)
    np.testing.assert_allclose(got, wanted, rtol=1e-5, atol=1e-5)


def test_a_size_that_is_data_takes_turns(baton, target):
    program = """def @main(%x: float32, %shape: Tensor[(2), int64]) { dyn.full(%x, %shape) }"""
    (got,) = baton.run(program, {"x": np.float32(3), "shape": np.array([301, 333])}, *target)
    np.testing.assert_array_equal(got, np.full((301, 333), 3))


def test_a_grid_that_the_host_cannot_size_is_refused(baton):
    program = """prim def @fill(%x: Tensor[(4), int64]) -> Tensor[(4), int64] {
      buffer %out: int64[4];
      for %block in block_x(%x[0]) { for %thread in thread_x(4) { %out[%thread] = 1; } }
      return %out;
    }
    def @main(%x: Tensor[(4), int64]) { @fill(%x) }"""
    said = baton("compile", baton.write("p.relay", program), "--target", "opencl", expect=1).stderr
    assert "arithmetic on the kernel's extents" in said
    assert "p.relay:1:" in said
