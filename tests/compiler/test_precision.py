"""The precision contract: beyond ordinary rounding, an output depends only on what its operator reads for it."""

import platform
import re

import numpy as np
import pytest

CPUS = [[], ["--cpu", "x86-64-v3"]] if platform.machine() == "x86_64" else [[]]


def tensor(array, open_axes=()):
    extents = ["?" if axis in open_axes else str(extent) for axis, extent in enumerate(array.shape)]
    return f"Tensor[({', '.join(extents)}), {array.dtype}]"


def convolved(x, w):
    """A 3x3 convolution with padding 1, in float64."""
    padded = np.pad(x.astype(np.float64), [(0, 0), (0, 0), (1, 1), (1, 1)])
    windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), axis=(2, 3))
    with np.errstate(invalid="ignore"):
        return np.einsum("nchwyx,kcyx->nkhw", windows, w.astype(np.float64))


def convolve(baton, x, w, *options, open_axes=()):
    program = (
        f"def @main(%x: {tensor(x, open_axes)}, %w: {tensor(w)}) {{ nn.conv2d(%x, %w, padding=[1, 1]) }}"
    )
    return baton.run(program, {"x": x}, *options, params={"w": w})[0]


def assert_ordinary_rounding(got, x, w):
    """Each output is as close as its own window allows, which for a window of zeros is exact."""
    want, scale = convolved(x, w), convolved(abs(x), abs(w))
    finite = np.isfinite(want)
    np.testing.assert_array_equal(got[~finite], want[~finite])
    assert (abs(got[finite] - want[finite]) <= 1e-5 * scale[finite]).all()


@pytest.mark.parametrize("options", CPUS, ids=" ".join)
@pytest.mark.parametrize(
    ("shape", "filters", "open_axes"),
    [
        ((1, 64, 57, 55), 64, ()),
        ((2, 19, 23, 13), 37, ()),
        ((1, 160, 14, 14), 130, ()),
        ((2, 32, 26, 29), 32, (0, 2, 3)),
    ],
)
def test_odd_pixels_reach_only_the_windows_that_read_them(baton, shape, filters, open_axes, options):
    random = np.random.default_rng(0)
    x = random.standard_normal(shape, np.float32)
    w = random.standard_normal((filters, shape[1], 3, 3), np.float32) / 16
    x[:, :, 1:6, 2:7] = 0
    x[:, :, 9:14, 0:4] *= 1e-30
    x[0, 3, 10, 10] = -1e9
    x[0, 5, 2, 11] = 3e4
    x[-1, 1, -1, -1] = np.nan
    x[-1, -1, -2, 6] = np.inf
    x[0, 2, 7, -1] = 3e38
    assert_ordinary_rounding(convolve(baton, x, w, *options, open_axes=open_axes), x, w)


def test_an_outlier_is_found_beside_a_large_channel_with_small_weights(baton):
    random = np.random.default_rng(0)
    x = random.standard_normal((1, 32, 24, 24), np.float32)
    w = random.standard_normal((32, 32, 3, 3), np.float32)
    x[:, 0] *= 1e5
    w[:, 0] /= 1e5
    x[0, 7, 9, 9] = 2e5
    assert_ordinary_rounding(convolve(baton, x, w), x, w)


@pytest.mark.parametrize("unit", [1, 0.125])
def test_whole_numbers_sum_exactly(baton, unit):
    random = np.random.default_rng(0)
    x = random.integers(1, 256, (1, 32, 24, 24)).astype(np.float32)
    w = random.standard_normal((32, 32, 3, 3), np.float32)
    w[5] = random.choice([-3, -2, -1, 1, 2, 3], w[5].shape) * unit
    np.testing.assert_array_equal(convolve(baton, x, w)[:, 5], convolved(x, w)[:, 5])


def test_a_masked_filter_ignores_the_pixels_behind_its_mask(baton):
    random = np.random.default_rng(0)
    x = random.standard_normal((1, 32, 24, 24), np.float32)
    w = random.standard_normal((32, 32, 3, 3), np.float32)
    w[:, :, 2] = 0
    changed = x.copy()
    changed[:, :, 10:] *= -2
    np.testing.assert_array_equal(convolve(baton, x, w)[:, :, :10], convolve(baton, changed, w)[:, :, :10])


def test_sums_of_non_negative_terms_are_not_negative(baton):
    random = np.random.default_rng(0)
    x = np.float32(random.random((1, 32, 24, 24)) < 0.002)
    x[:, 0] = 1
    w = random.random((32, 32, 3, 3), np.float32)
    w[1:, 0] = 0
    assert convolve(baton, x, w).min() == 0


def multiplied(baton, x, w, open_axes=()):
    program = f"def @main(%x: {tensor(x, open_axes)}, %w: {tensor(w)}) {{ nn.dense(%x, %w) }}"
    return baton.run(program, {"x": x}, params={"w": w})[0]


@pytest.mark.parametrize("open_axes", [(), (0,)], ids=["fixed", "open"])
def test_each_row_and_column_of_a_product_is_as_close_as_its_own_size_allows(baton, open_axes):
    """The sizes are those at which a processor with spare adders pairs the terms."""
    random = np.random.default_rng(0)
    x = random.standard_normal((120, 1300), np.float32)
    w = random.standard_normal((400, 1300), np.float32) / 50
    x[:, 7] *= 1e6
    w[:, 7] /= 1e6
    x[:, 8], w[:, 8] = 1e30, 0
    w[1] *= 1e-9
    w[2] = 0
    w[3, 100] = 0
    x[0] = 0
    x[8, 9:] *= 1e-20
    x[16, 9:] *= 1e12
    x[24] = abs(x[24]) + 100
    x[32, 100] = 1e30
    x[40, 3] = np.inf
    x[48, 1299] = np.nan
    x[56, :2] = -np.inf, 3e38
    x[64] = np.arange(1300) == 12
    x[72] *= 1e-30
    got = multiplied(baton, x, w, open_axes)
    x, w = x.astype(np.float64), w.astype(np.float64)
    with np.errstate(invalid="ignore"):
        want, scale = x @ w.T, abs(x) @ abs(w.T)
    finite = np.isfinite(want)
    np.testing.assert_array_equal(got[~finite], want[~finite])
    np.testing.assert_array_equal(got[64], want[64])
    assert (abs(got[finite] - want[finite]) <= 2e-6 * scale[finite] + 1e-44).all()


@pytest.mark.parametrize("design", ["whole", "positive", "masked"])
def test_a_designed_column_of_a_product_stays_exact(baton, design):
    random = np.random.default_rng(0)
    x = random.integers(1, 256, (96, 400)).astype(np.float32)
    w = random.standard_normal((400, 400), np.float32)
    if design == "whole":
        w[5] = random.choice([-3, -2, -1, 1, 2, 3], 400)
    else:
        x[:, 20:] = 0
        w[5] = abs(w[5]) if design == "positive" else w[5]
        w[5, :20] = 0
    np.testing.assert_array_equal(multiplied(baton, x, w)[:, 5], x @ w[5])


LONG_SUMS = {
    "channels last": ((1, 700, 900, 3), "mean(%x, axis=[1, 2])", 1),
    "channels first": ((1, 2, 1100, 1000), "nn.global_avg_pool2d(%x)", 1),
    "columns": ((60000, 19), "mean(%x, axis=[0])", 1),
    "short rows": ((300000, 2, 3), "mean(%x, axis=[0, 2])", 1),
    "dot": ((1000003,), "sum(%x * (%x + 0.9f))", 1000003),
    "gram matrix": ((17, 200003), "nn.dense(%x, %x + 0.9f)", 200003),
    "gram matrix of images": (
        (9, 3, 40009),
        'einsum((%x, transpose(%x + 0.9f, axes=[0, 2, 1])), equation="iab,jba->ij")',
        120027,
    ),
}


@pytest.mark.parametrize("level", ["-O0", "-O3"])
@pytest.mark.parametrize("is_open", [False, True], ids=["fixed", "open"])
@pytest.mark.parametrize("name", LONG_SUMS)
def test_long_sums_keep_their_digits(baton, name, is_open, level):
    shape, body, factor = LONG_SUMS[name]
    x = np.full(shape, 0.1, np.float32)
    program = f"def @main(%x: {tensor(x, range(x.ndim) if is_open else ())}) {{ {body} }}"
    np.testing.assert_allclose(baton.run(program, {"x": x}, level)[0], 0.1 * factor, rtol=1e-5)


def test_a_long_sum_of_constants_keeps_its_digits(baton):
    x = np.full(50000, 0.1, np.float32)
    (got,) = baton.run(f"def @main(%x: {tensor(x)}) {{ sum(%x) }}", {}, params={"x": x})
    assert got == pytest.approx(5000, rel=1e-6)


@pytest.mark.parametrize("level", ["-O0", "-O3"])
@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 1e-5), ("float16", 1e-3)])
def test_a_long_sum_in_a_written_kernel_keeps_its_digits(baton, dtype, tolerance, level):
    program = f"""prim def @totals(%x: Tensor[(n, 4), {dtype}]) {{
      buffer %y: {dtype}[5];
      %y[0] = sum(%k < %n, load(%x[%k, 0], 4));
      %y[4] = sum(%k < %n, %x[%k, 0]);
      return %y;
    }}
    def @main(%x: Tensor[(?, 4), {dtype}]) {{ @totals(%x) }}"""
    x = np.full((200003, 4), 0.1, dtype)
    np.testing.assert_allclose(
        baton.run(program, {"x": x}, level)[0], float(x[0, 0]) * len(x), rtol=tolerance
    )


@pytest.mark.parametrize("depth", [0, 1, 511, 512, 513, 1500])
def test_a_product_of_open_depth_takes_every_term_once(baton, depth):
    random = np.random.default_rng(0)
    a, b = (random.integers(-9, 9, (rows, depth)).astype(np.float32) for rows in (13, 35))
    program = f"def @main(%a: {tensor(a, [1])}, %b: {tensor(b, [1])}) {{ nn.dense(%a, %b) }}"
    np.testing.assert_array_equal(baton.run(program, {"a": a, "b": b})[0], a @ b.T)


@pytest.mark.parametrize("narrow", ["int8", "uint8", "int16", "int32"])
@pytest.mark.parametrize("width", [17, 33, 49])
def test_one_narrowed_lane_is_stored_at_its_own_width(baton, width, narrow):
    x = np.arange(8 * width, dtype=np.int64 if narrow == "int32" else np.int32).reshape(8, width)
    y = np.full((8, 16), 77, narrow)
    body = f'concatenate((%y, cast(%x, dtype="{narrow}")), axis=1)'
    (got,) = baton.run(f"def @main(%x: {tensor(x)}, %y: {tensor(y)}) {{ {body} }}", {"x": x, "y": y})
    np.testing.assert_array_equal(got, np.concatenate([y, x.astype(narrow)], axis=1))


@pytest.mark.parametrize("dtype", ["float32", "int8"])
@pytest.mark.parametrize("weights_are_open", [False, True])
@pytest.mark.parametrize("rank", [1, 2, 3])
def test_convolutions_take_every_extent_open(baton, rank, weights_are_open, dtype):
    random = np.random.default_rng(0)
    x = random.integers(-5, 5, (2, 5, 6, 7, 8)[: rank + 2]).astype(dtype)
    w = random.integers(-5, 5, (9, 5, 3, 2, 3)[: rank + 2]).astype(dtype)
    out = "int32" if dtype == "int8" else dtype
    params = f"%x: {tensor(x, range(5))}, %w: {tensor(w, range(5) if weights_are_open else ())}"
    program = f'def @main({params}) {{ nn.conv{rank}d(%x, %w, out_dtype="{out}") }}'
    windows = np.lib.stride_tricks.sliding_window_view(x.astype(out), w.shape[2:], axis=range(2, rank + 2))
    want = np.tensordot(windows, w.astype(out), ([1, *range(rank + 2, 2 * rank + 2)], range(1, rank + 2)))
    np.testing.assert_array_equal(baton.run(program, {"x": x, "w": w})[0], np.moveaxis(want, -1, 1))


@pytest.mark.parametrize("level", ["-O0", "-O3"])
def test_a_sum_grows_past_the_last_digit_of_its_terms(baton, level):
    program = 'def @main(%x: float32) { mean(full(%x, shape=[6000, 6000], dtype="float32")) }'
    assert baton.run(program, {"x": np.float32(0.1)}, level) == [pytest.approx(0.1, rel=1e-6)]


@pytest.mark.parametrize(("narrow", "instruction"), [("uint8", "vpmovdb"), ("int16", "vpmovdw")])
def test_avx512_code_narrows_a_last_lane_under_a_mask(baton, narrow, instruction):
    """This needs no AVX-512 to run. Without the mask, the store is a scalar one of four bytes."""
    program = f'def @main(%x: Tensor[(17), int32]) {{ cast(%x, dtype="{narrow}") }}'
    options = ["--triple", "x86_64-linux-gnu", "--cpu", "x86-64-v4", "--emit", "asm"]
    assert re.search(
        rf"{instruction}\s+%zmm\d+, .*\) {{%k", baton("compile", "-", *options, input=program).stdout
    )
