"""Operators on pairs of elements, conversions, fills and annotations against NumPy."""

import math

import numpy as np
import pytest
from value_tests import values_of

SAME_NAMES = "add subtract multiply minimum equal not_equal less less_equal greater greater_equal"


@values_of(f"{SAME_NAMES} divide trunc_divide trunc_mod")
@pytest.mark.parametrize("dtype", ["float32", "int16"])
def test_pairs_broadcast(calls, dtype):
    x, y = np.arange(-8, 9).astype(dtype)[:, None], np.array([-3, -1, 2, 5, 8], dtype)
    for name in SAME_NAMES.split():
        calls.add(f"{name}($0, $1)", [x, y], getattr(np, name)(x, y))
    calls.add("divide($0, $1)", [x, y], (x / y).astype(dtype))
    calls.add("trunc_divide($0, $1)", [x, y], np.trunc(x / y).astype(dtype))
    calls.add("trunc_mod($0, $1)", [x, y], np.fmod(x, y))
    calls.check()


@values_of("logical_and logical_or logical_xor logical_not bitwise_and bitwise_or bitwise_not")
def test_logic(calls):
    p, q = calls.floats(3, 17) > 0, calls.floats(17) > 0
    for name in ("logical_and", "logical_or", "logical_xor"):
        calls.add(f"{name}($0, $1)", [p, q], getattr(np, name)(p, q))
    calls.add("logical_not($0)", [p], ~p)
    m, n = calls.integers(3, 17), calls.integers(17)
    calls.add("bitwise_and($0, $1)", [m, n], m & n)
    calls.add("bitwise_or($0, $1)", [m, n], m | n)
    calls.add("bitwise_not($0)", [m], ~m)
    calls.check()


@values_of("fast_exp fast_tanh fast_erf")
def test_functions_that_may_be_approximate(calls):
    x = calls.floats(33) * 2
    for name, function in [("exp", np.exp), ("tanh", np.tanh), ("erf", np.vectorize(math.erf))]:
        calls.add(f"fast_{name}($0)", [x], function(x).astype("float32"))
    calls.check()


@values_of("cast cast_like reinterpret")
def test_conversions(calls):
    x, wide = np.float32([-100.9, -1.5, -0.4, 0, 0.1, 2.7, 99.5]), calls.integers(17, dtype="int32")
    for dtype in ("int8", "int64", "float16", "float64", "bool"):
        calls.add(f'cast($0, dtype="{dtype}")', [x], x.astype(dtype), tolerance=0)
    calls.add("cast_like($0, $1)", [wide, np.zeros(2, "uint8")], wide.astype("uint8"))
    calls.add('reinterpret($0, dtype="int32")', [x], x.view("int32"))
    calls.check()


@values_of("zeros ones full zeros_like ones_like full_like dyn.zeros dyn.ones")
def test_fills(calls):
    x, shape = calls.integers(3, 17), np.array([2, 5])
    for name, fill in [("zeros", np.zeros), ("ones", np.ones)]:
        calls.add(f'{name}(shape=[3, 17], dtype="float16")', [], fill((3, 17), "float16"))
        calls.add(f"{name}_like($0)", [x], fill(x.shape, "int8"), dynamic=(0,))
        calls.add(f'dyn.{name}($0, dtype="int32")', [shape], fill(shape, "int32"))
    calls.add('full($0, shape=[3, 17], dtype="float64")', [np.float32(2.5)], np.full((3, 17), 2.5))
    calls.add("full_like($0, $1)", [x, np.int32(-7)], np.full_like(x, -7), dynamic=(1,))
    calls.check()


ANNOTATIONS = {
    "copy": "",
    "debug": "",
    "on_device": ", virtual_device=VirtualDevice(device_type=1)",
    "device_copy": ", src_dev_type=1, dst_dev_type=1",
    "annotation.bitpack_start": "",
    "annotation.bitpack_end": "",
    "annotation.cast_hint": ', dtype="int8"',
    "annotation.checkpoint": "",
    "annotation.compiler_begin": ', compiler="npu"',
    "annotation.compiler_end": ', compiler="npu"',
    "annotation.stop_fusion": "",
    "annotation.with_funcid": "",
}


@values_of(" ".join(ANNOTATIONS))
def test_annotations_change_nothing(calls):
    x = calls.floats(3, 17)
    for name, attributes in ANNOTATIONS.items():
        calls.add(f"{name}($0{attributes})", [x], x, tolerance=0)
    calls.check()
