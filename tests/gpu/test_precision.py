"""On a GPU too, long sums are accurate, and an output depends only on what its operator reads for it."""

import numpy as np
import pytest
from guarded_calls import call_guarded

from .cases import CASES

# Each is a call on `$`, a tensor of tenths that is made on the device; that tensor's shape; and the answer.
LONG_SUMS = {
    "one row": ("sum($)", [6007, 3001], 0.1 * 6007 * 3001),
    "columns": ("mean($, axis=[0, 1])", [1080, 1920, 3], 0.1),
    "regions": ("nn.adaptive_avg_pool2d($, output_size=[2, 2])", [1, 1, 1201, 1201], 0.1),
    "product": ("nn.dense($, $)", [9, 600011], 0.01 * 600011),
}


@pytest.mark.parametrize("level", ["-O0", "-O3"])
@pytest.mark.parametrize("extents", ["open", "fixed"])
@pytest.mark.parametrize("name", LONG_SUMS)
def test_long_sums(baton, target, name, extents, level):
    call, shape, answer = LONG_SUMS[name]
    tenths = "dyn.full(%tenth, %shape)" if extents == "open" else f"full(%tenth, shape={shape})"
    program = f"""def @main(%tenth: float32, %shape: Tensor[({len(shape)}), int64]) {{
      %0 = annotation.stop_fusion({tenths});
      {call.replace("$", "%0")}
    }}"""
    (got,) = baton.run(program, {"tenth": np.float32(0.1), "shape": np.array(shape)}, *target, level)
    np.testing.assert_allclose(got, answer, rtol=5e-5)


def test_long_sums_keep_infinities(baton, target):
    x = np.ones((9, 5000), "float32")
    x[0, 3], x[1, 4000], x[2, :2], x[3, 7], x[4] = np.inf, -np.inf, [np.inf, -np.inf], np.nan, 3e38
    program = "def @main(%x: Tensor[(9, ?), float32], %y: Tensor[(9, ?), float32]) { (sum(%x, axis=[1]), nn.dense(%x, %y)) }"
    sums, products = baton.run(program, {"x": x, "y": np.ones_like(x)}, *target)
    want = np.float32([np.inf, -np.inf, np.nan, np.nan, np.inf, *[5000] * 4])
    np.testing.assert_array_equal(sums, want)
    np.testing.assert_array_equal(products, np.tile(want[:, None], 9))


def test_a_written_kernel_keeps_a_long_sum_without_float64(baton, target):
    program = """prim def @rows(%x: Tensor[(2, n), float32]) {
      buffer %y: float32[2];
      for %i in block_x(2) { for %t in thread_x(1) { %y[%i] = sum(%k < %n, %x[%i, %k]); } }
      return %y;
    }
    def @main(%x: Tensor[(2, ?), float32]) { @rows(%x) }"""
    assert "float64" not in baton("compile", "-", "--emit", "loops", *target, input=program).stdout
    (got,) = baton.run(program, {"x": np.full((2, 300007), 0.1, np.float32)}, *target)
    np.testing.assert_allclose(got, 30000.7, rtol=1e-5)


def test_any_byte_but_zero_is_true(baton, target):
    program = """def @main(%p: Tensor[(41), bool], %q: Tensor[(41), bool], %bytes: Tensor[(41), uint8]) {
      %0 = (cast(%p, dtype="float32"), equal(%p, %q), logical_and(%p, %q), sum(cast(%p, dtype="int32")));
      (%0, cast(reinterpret(%bytes, dtype="bool"), dtype="int32"))
    }"""
    stored, q = np.resize(np.uint8([255, 0, 1, 2, 128]), 41), np.arange(41) % 2 == 0
    p = stored != 0
    expected = [np.float32(p), p == q, p & q, np.array(p.sum(), "int32"), np.int32(p)]
    # Files of tensors are tidied as they are read, so only a caller of the library can pass such bytes.
    for options in (target, []):
        baton("compile", baton.write("truth.relay", program), *options)
        for (results,) in call_guarded(
            baton.folder / "truth.so", [([stored.view("bool"), q, stored], expected)], [1]
        ):
            for got, want in zip(results, expected, strict=True):
                assert got.tobytes() == want.tobytes()


# Their depths, rows and windows all end part of the way through a tile.
WITH_TAILS = [
    "dense_odd",
    "convolution",
    "first_convolution",
    "depthwise",
    "odd_attention",
    "row_sum",
    "softmax",
]


@pytest.mark.parametrize("name", WITH_TAILS)
def test_a_nan_or_an_infinity_reaches_only_the_outputs_that_read_it(baton, target, name):
    case = CASES[name]
    values = case.draw()
    first = next(iter(values.values()))
    # Tails repeat the last elements, and masked loads read the first.
    first.flat[0], first.flat[-1] = np.inf, np.nan
    with np.errstate(invalid="ignore"):
        got, wanted = case.run(baton, values, *target)
    np.testing.assert_array_equal(np.isfinite(got), np.isfinite(wanted))


@pytest.mark.parametrize("name", ["dense_odd", "dense_deep", "convolution", "row_sum"])
def test_whole_numbers_give_exact_sums(baton, target, name):
    case = CASES[name]
    values = {name: np.rint(value) for name, value in case.draw().items()}
    np.testing.assert_array_equal(*case.run(baton, values, *target))
