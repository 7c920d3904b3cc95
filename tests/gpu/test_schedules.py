"""The GPU schedules give NumPy's answers."""

import math

import numpy as np
import pytest
from random_networks import check_network

from .cases import CASES, TOLERANCE


def check_case(baton, name, tolerance, *options):
    got, wanted = CASES[name].run(baton, CASES[name].draw(), *options)
    assert got.shape == wanted.shape
    np.testing.assert_allclose(got, wanted, rtol=tolerance, atol=tolerance * np.abs(wanted).max())


@pytest.mark.parametrize("name", CASES)
def test_case(baton, target, name):
    check_case(baton, name, TOLERANCE.get(CASES[name].dtype, 0), *target)


@pytest.mark.parametrize("rank", [7, 101, 503])
@pytest.mark.parametrize("name", ["dense_deep", "convolution_float16"])
def test_tilings_that_the_cost_model_passes_over(baton, target, name, rank, monkeypatch):
    monkeypatch.setenv("BATON_GPU_TILING", str(rank))
    check_case(baton, name, TOLERANCE[CASES[name].dtype], *target)


@pytest.mark.parametrize("seed", range(100, 105))
def test_random_networks(baton, target, seed):
    check_network(baton, seed, target, thread_counts=[1])


@pytest.mark.parametrize("level", ["-O0", "-O1"])
def test_lower_levels(baton, target, level):
    check_case(baton, "odd_attention", TOLERANCE["float32"], *target, level)


@pytest.mark.parametrize(("precision", "tolerance"), [("tf32", 2e-3), ("bf16", 2e-2)])
def test_lower_precision(baton, target, precision, tolerance):
    if "cuda" not in target:
        pytest.skip("only tensor cores multiply in a lower precision")
    check_case(baton, "dense", tolerance, *target, "--precision", precision)


FUNCTIONS = {
    **{name: getattr(np, name) for name in "exp log log2 log10 sin cos tan sinh cosh tanh sqrt".split()},
    **{f"a{name}": getattr(np, f"arc{name}") for name in "sin cos tan sinh cosh tanh".split()},
    "erf": np.vectorize(math.erf),
}


@pytest.mark.parametrize(("dtype", "tolerance"), [("float16", 2e-3), ("float32", 2e-6), ("float64", 1e-12)])
def test_functions(baton, target, dtype, tolerance):
    magnitudes = np.concatenate([np.geomspace(1e-4, 60, 200), [0, 1, 2, 3, 6e4, np.inf, np.nan]])
    x = np.concatenate([magnitudes, -magnitudes]).astype(dtype)
    y = np.resize([0.5, 2, -3, 1.7, 0, -0.3, 7], x.shape).astype(dtype)
    calls = ", ".join([*(f"{name}(%x)" for name in FUNCTIONS), "power(%x, %y)", "mod(%x, %y)"])
    tensor = f"Tensor[({len(x)}), {dtype}]"
    results = baton.run(f"def @main(%x: {tensor}, %y: {tensor}) {{ ({calls}) }}", {"x": x, "y": y}, *target)
    with np.errstate(all="ignore"):
        a, b = x.astype("float64"), y.astype("float64")
        answers = [*(function(a) for function in FUNCTIONS.values()), np.power(a, b), np.fmod(a, b)]
        for name, got, wanted in zip([*FUNCTIONS, "power", "mod"], results, answers, strict=True):
            np.testing.assert_allclose(
                got, wanted.astype(dtype), tolerance, np.finfo(dtype).tiny, err_msg=name
            )
