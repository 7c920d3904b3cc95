"""Sums that are taken one term at a time are accurate too, on the CPU and on a GPU."""

import numpy as np
import pytest

LENGTH = 200003
LEVELS = pytest.mark.parametrize("level", ["-O0", "-O3"])
EXTENTS = pytest.mark.parametrize("length", ["?", LENGTH], ids=["open", "fixed"])
DEVICES = pytest.mark.parametrize("device", ["cpu", "opencl"])


@DEVICES
@EXTENTS
@LEVELS
def test_running_sums(baton, device, length, level):
    program = f"""def @main(%rows: Tensor[(2, {length}), float32], %slices: Tensor[(2, {length}, 3), float32]) {{
      (cumsum(%rows, axis=1), cumsum(%slices, axis=1),
       cumsum(%rows, axis=1, exclusive=True), cumsum(%slices, axis=1, exclusive=True), cumsum(%rows))
    }}"""
    slices = np.full((2, LENGTH, 3), 0.1, np.float32)
    slices[1] *= np.random.default_rng(0).integers(0, 3, (LENGTH, 3))
    rows = slices[..., 0].copy()
    wanted = [np.cumsum(x, axis=1, dtype="float64") for x in (rows, slices)]
    wanted += [wanted[0] - rows, wanted[1] - slices, np.cumsum(rows, dtype="float64")]
    results = baton.run(program, {"rows": rows, "slices": slices}, "--target", device, level)
    for got, want in zip(results, wanted, strict=True):
        np.testing.assert_allclose(got, want, rtol=1e-6)
        assert np.diff(got, axis=min(got.ndim - 1, 1)).min() >= 0


@DEVICES
def test_running_sums_keep_infinities(baton, device):
    x = np.ones((4, 101), np.float32)
    x[0, 3], x[1, [40, 70]], x[2, 64], x[3, 50:] = np.inf, [-np.inf, np.inf], np.nan, 3e38
    program = "def @main(%x: Tensor[(4, ?), float32]) { (cumsum(%x, axis=1), cumsum(transpose(%x), axis=0)) }"
    rows, columns = baton.run(program, {"x": x}, "--target", device)
    with np.errstate(all="ignore"):
        want = np.cumsum(x, axis=1)
    np.testing.assert_array_equal(rows, want)
    np.testing.assert_array_equal(columns.T, want)


@DEVICES
@EXTENTS
@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 1e-6), ("float16", 1e-3)])
def test_scattered_sums(baton, device, length, dtype, tolerance):
    program = f"""def @main(%data: Tensor[(3, 2), {dtype}], %at: Tensor[({length}, 2), int32],
                            %updates: Tensor[({length}, 2), {dtype}], %picks: Tensor[(1, {length}), int32]) {{
      (scatter_elements(%data, %at, %updates, reduction="add"), scatter_nd(%data, %picks, %updates, mode="add"))
    }}"""
    picks = np.arange(LENGTH, dtype="int32")[None] % 2
    data, updates = np.ones((3, 2), dtype), np.full((LENGTH, 2), 0.1, dtype)
    updates[7, 1] = np.inf
    want = data.astype("float64")
    np.add.at(want, picks[0], updates)
    inputs = {"data": data, "at": picks.T.repeat(2, 1), "updates": updates, "picks": picks}
    for got in baton.run(program, inputs, "--target", device):
        np.testing.assert_allclose(got, want, rtol=tolerance)
