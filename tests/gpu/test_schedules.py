"""The GPU schedules give NumPy's answers."""

import math

import numpy as np
import pytest

from .cases import CASES

TOLERANCE = {"float16": 4e-3, "float32": 1e-5, "float64": 1e-13}


def run_case(baton, case, *options):
    """Gives the result, and the one that is expected."""
    values = case.draw()
    inputs = {name: value for name, value in values.items() if name not in case.weights}
    (got,) = baton.run(case.program, inputs, *options, params={name: values[name] for name in case.weights})
    exact = "float64" if case.dtype in TOLERANCE else "int64"
    return got, case.reference(**{name: value.astype(exact) for name, value in values.items()})


def assert_close(got, wanted, tolerance):
    assert got.shape == wanted.shape
    np.testing.assert_allclose(got, wanted, rtol=tolerance, atol=tolerance * np.abs(wanted).max())


@pytest.mark.parametrize("name", CASES)
def test_case(baton, target, name):
    assert_close(*run_case(baton, CASES[name], *target), TOLERANCE.get(CASES[name].dtype, 0))


@pytest.mark.parametrize("level", ["-O0", "-O1"])
def test_lower_levels(baton, target, level):
    assert_close(*run_case(baton, CASES["odd_attention"], *target, level), TOLERANCE["float32"])


@pytest.mark.parametrize(("precision", "tolerance"), [("tf32", 2e-3), ("bf16", 2e-2)])
def test_lower_precision(baton, target, precision, tolerance):
    if "cuda" not in target:
        pytest.skip("only tensor cores multiply in a lower precision")
    assert_close(*run_case(baton, CASES["dense"], *target, "--precision", precision), tolerance)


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
