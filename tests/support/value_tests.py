"""Value tests of operators: comparing calls with references, and knowing which operators have been compared."""

import functools
import re

import numpy as np
from onnx_models import run_exported

# The operators that some imported test answers for, and those whose values the running test has compared.
CLAIMED, COMPARED = set(), set()


def values_of(names):
    """Makes a test the value test of these operators. It fails unless it compares a call of each."""
    operators = set(names.split())
    CLAIMED.update(operators)

    def decorate(test):
        @functools.wraps(test)
        def checked(*args, **fixtures):
            COMPARED.clear()
            test(*args, **fixtures)
            assert operators <= COMPARED, f"no call of {sorted(operators - COMPARED)} was compared"

        return checked

    return decorate


def assert_values(call, got, want, tolerance):
    """`got` is what the Relay expression `call` gave. Only floats have a tolerance."""
    want = np.asarray(want)
    assert (got.shape, got.dtype) == (want.shape, want.dtype), call
    if want.dtype.kind == "f":
        np.testing.assert_allclose(got, want, rtol=tolerance, atol=tolerance, err_msg=call)
    else:
        np.testing.assert_array_equal(got, want, err_msg=call)
    if want.size:
        COMPARED.update(re.findall(r"([\w.]+)\(", call))


def type_text(array, dynamic):
    dims = ", ".join("?" if axis in dynamic else str(extent) for axis, extent in enumerate(array.shape))
    return f"Tensor[({dims}), {array.dtype}]"


class Calls:
    """Collects calls, in which `$0`, `$1`, ... stand for arrays, with the values that they must give. One program
    checks them all, since compiling is what takes time."""

    def __init__(self, baton):
        self.baton = baton
        self.rewrite = lambda program: program
        self.opsets = (11, 21)
        self.random = np.random.default_rng(7)
        self.inputs, self.weights, self.params, self.texts, self.expected = {}, {}, [], [], []

    def floats(self, *shape, dtype="float32"):
        return self.random.standard_normal(shape).astype(dtype)

    def integers(self, *shape, dtype="int8"):
        limits = np.iinfo(dtype)
        return self.random.integers(limits.min, limits.max, shape, dtype, endpoint=True)

    def add(self, text, arrays, expected, dynamic=(), constant=(), tolerance=1e-4):
        """The `dynamic` axes of the first array are `?`, and the arrays at `constant` are built in."""
        for position, array in reversed(list(enumerate(map(np.asarray, arrays)))):
            name = f"x{len(self.params)}"
            (self.weights if position in constant else self.inputs)[name] = array
            self.params.append(f"%{name}: {type_text(array, dynamic if position == 0 else ())}")
            text = text.replace(f"${position}", f"%{name}")
        self.texts.append(text)
        for value in expected if isinstance(expected, (list, tuple)) else [expected]:
            self.expected.append((text, value, tolerance))

    def check(self, *options):
        """Runs the calls in Baton and, exported at each of `opsets`, in ONNX Runtime."""
        program = f"def @main({', '.join(self.params)}) {{\n  (" + ",\n   ".join(self.texts) + ",)\n}\n"
        results = self.baton.run(self.rewrite(program), self.inputs, *options, params=self.weights or None)
        self.require(results)
        for opset in self.opsets:
            weights = ("--params", "params.npz") if self.weights else ()
            self.require(run_exported(self.baton, "program.relay", self.inputs, "--opset", opset, *weights))

    def require(self, results):
        for got, (text, want, tolerance) in zip(results, self.expected, strict=True):
            assert_values(text, got, want, tolerance)
