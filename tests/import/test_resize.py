"""Which pixel nearest `Resize` takes, against exact fractions for sizes and ONNX Runtime for scales."""

import math
from fractions import Fraction

import numpy as np
import pytest
from onnx_models import compiled_in_process, model_of, runtime_session

HALF = Fraction(1, 2)
MAPPINGS = {
    "asymmetric": lambda i, old, new: Fraction(i * old, new),
    "align_corners": lambda i, old, new: Fraction(i * (old - 1), max(new - 1, 1)),
    "half_pixel": lambda i, old, new: (i + HALF) * old / new - HALF,
    "half_pixel_symmetric": lambda i, old, new: (i + HALF) * old / new - HALF,
    "pytorch_half_pixel": lambda i, old, new: (i + HALF) * old / new - HALF if new > 1 else 0,
    "tf_half_pixel_for_nn": lambda i, old, new: (i + HALF) * old / new,
}
ROUNDINGS = {
    "floor": math.floor,
    "ceil": math.ceil,
    "round_prefer_floor": lambda x: math.ceil(x - HALF),
    "round_prefer_ceil": lambda x: math.floor(x + HALF),
}
# Pairs of extents whose ties and whole coordinates float32 or float64 would miss.
SIZES = [(14, 13), (30, 66), (44, 13), (26, 14), (30, 64), (7, 1), (1, 5), (3, 9), (300, 1100)]
SCALES = [1 / 3, 2 / 3, 1 / 7, 0.3, 0.6, 0.5, 1.1, 1.3, 1.7, 2.1, 2.4, 2.9, 3]


def resizes(shape, mapping, operands, inputs="", **constants):
    """A model with one output for each way to round."""
    nodes = " ".join(
        f'{name} = Resize <coordinate_transformation_mode = "{mapping}", nearest_mode = "{name}"> (x, {operands})'
        for name in ROUNDINGS
    )
    outputs = ", ".join(f"float[] {name}" for name in ROUNDINGS)
    return model_of(f"g (float[{shape}] x {inputs}) => ({outputs}) {{ {nodes} }}", opset=19, **constants)


def row(extent, rank):
    return np.arange(extent, dtype="float32").reshape([1] * (rank - 1) + [extent])


def require_exact_pixels(results, mapping, old, new):
    for got, (name, rounded) in zip(results, ROUNDINGS.items(), strict=True):
        wanted = [min(max(rounded(MAPPINGS[mapping](i, old, new)), 0), old - 1) for i in range(new)]
        assert got.ravel().tolist() == wanted, (name, old, new)


@pytest.mark.parametrize("mapping", MAPPINGS)
@pytest.mark.parametrize("rank", [3, 4])
def test_sizes_of_an_open_extent(mapping, rank):
    ones = [1] * (rank - 1)
    model = resizes("1, " * (rank - 1) + "n", mapping, ", , sizes", ", int64[1] new", ones=ones)
    model.graph.node.insert(0, model_of("g () => () { sizes = Concat <axis = 0> (ones, new) }").graph.node[0])
    resize = compiled_in_process(model)
    for old, new in SIZES + [(old, new) for old in (6, 22) for new in range(1, 50) if new != old]:
        require_exact_pixels(resize({"x": row(old, rank), "new": [new]}), mapping, old, new)


@pytest.mark.parametrize("mapping", MAPPINGS)
def test_sizes_of_a_fixed_extent(mapping):
    for old, new in SIZES:
        model = resizes(f"1, 1, 1, {old}", mapping, ", , sizes", sizes=[1, 1, 1, new])
        require_exact_pixels(compiled_in_process(model)({"x": row(old, 4)}), mapping, old, new)


def require_same_pixels(model, input_sets):
    resize, session = compiled_in_process(model), runtime_session(model)
    for inputs in input_sets:
        for got, wanted, name in zip(resize(inputs), session.run(None, inputs), ROUNDINGS, strict=True):
            assert got.tolist() == wanted.tolist(), (name, inputs)


# ONNX Runtime's own rounding errors decide the ties of `half_pixel_symmetric`.
@pytest.mark.parametrize("mapping", [name for name in MAPPINGS if name != "half_pixel_symmetric"])
def test_scales(mapping):
    extents = (7, 18, 45, 100)
    require_same_pixels(
        resizes("1, 1, 1, n", mapping, ", scales", ", float[4] scales"),
        [
            {"x": row(n, 4), "scales": np.float32([1, 1, 1, scale])}
            for n in extents
            for scale in SCALES
            if n * scale > 1
        ],
    )
    for scale in (1 / 3, 1.1, 2.5):
        scales = np.float32([1, 1, 1, scale])
        require_same_pixels(
            resizes("1, 1, 1, n", mapping, ", scales", scales=scales), [{"x": row(n, 4)} for n in extents]
        )
        require_same_pixels(resizes("1, 1, 1, 18", mapping, ", scales", scales=scales), [{"x": row(18, 4)}])
