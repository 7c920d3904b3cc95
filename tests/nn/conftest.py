"""Checks many operator calls with one program, since compiling is what takes time."""

import numpy as np
import pytest


def type_text(array, dynamic):
    dims = ", ".join("?" if axis in dynamic else str(extent) for axis, extent in enumerate(array.shape))
    return f"Tensor[({dims}), {array.dtype}]"


class Calls:
    """Collects calls, in which `$0`, `$1`, ... stand for arrays, with the values that they must give."""

    def __init__(self, baton):
        self.baton = baton
        self.rewrite = lambda program: program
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
            self.expected.append((text, np.asarray(value), tolerance))

    def check(self, *options):
        program = f"def @main({', '.join(self.params)}) {{\n  (" + ",\n   ".join(self.texts) + ",)\n}\n"
        results = self.baton.run(self.rewrite(program), self.inputs, *options, params=self.weights or None)
        for got, (text, want, tolerance) in zip(results, self.expected, strict=True):
            assert (got.shape, got.dtype) == (want.shape, want.dtype), text
            if want.dtype.kind == "f":
                np.testing.assert_allclose(got, want, rtol=tolerance, atol=tolerance, err_msg=text)
            else:
                np.testing.assert_array_equal(got, want, err_msg=text)


@pytest.fixture
def calls(baton):
    return Calls(baton)
