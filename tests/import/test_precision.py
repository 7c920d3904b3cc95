"""Nodes whose sums or intermediate values do not fit the type of their operands."""

import numpy as np
import pytest
from onnx_models import check_against_runtime, floats, import_model, model_of, run_imported


def halves(value, *shape):
    return np.full(shape, value, "float16")


@pytest.mark.parametrize(
    ("node", "x", "constants", "wanted"),
    [
        ("CumSum (x, axis)", halves(1, 2, 3000), {"axis": 1}, np.tile(np.arange(1, 3001), (2, 1))),
        ("CumSum (x, axis)", halves(1, 3000, 2), {"axis": 0}, np.tile(np.arange(1, 3001), (2, 1)).T),
        ("Gemm <alpha = 0.125> (x, w)", halves(100, 1, 8), {"w": halves(100, 8, 1)}, [[10000]]),
        (
            "Conv (x, w, b)",
            halves(200, 1, 2, 1, 1),
            {"w": halves(200, 1, 2, 1, 1), "b": halves(-60000, 1)},
            [[[[20000]]]],
        ),
        (
            "ConvTranspose (x, w, b)",
            halves(200, 1, 2, 1),
            {"w": halves(200, 2, 1, 1), "b": halves(-60000, 1)},
            [[[20000]]],
        ),
        ("Mean (x, x, x)", halves(40000, 1), {}, [40000]),
        ("Sum (x, x, less)", halves(40000, 1), {"less": halves(-60000, 1)}, [20000]),
        ("ReduceSumSquare (x)", halves(1e-4, 4096), {}, [4096 * float(halves(1e-4)) ** 2]),
        ("Pow (x, odd)", halves(-1, 1), {"odd": np.float32(2049)}, [-1]),
        (
            "BatchNormalization (x, one, one, one, variance)",
            halves(801, 1, 1, 1),
            {"one": np.float32([1]), "variance": np.float32([160000])},
            [[[3]]],
        ),
        (
            'ScatterElements <reduction = "add"> (x, places, ones)',
            halves(0, 1),
            {"places": np.zeros(3000, "int64"), "ones": halves(1, 3000)},
            [3000],
        ),
    ],
)
def test_a_float16_node_rounds_only_its_result(baton, node, x, constants, wanted):
    import_model(
        baton, model_of(f"g (float16{list(x.shape)} x) => (float16[] y) {{ y = {node} }}", **constants)
    )
    np.testing.assert_array_equal(run_imported(baton, {"x": x})[0], np.float16(wanted), strict=True)


def test_float16_weights_are_not_widened(baton):
    model = model_of(
        """
        g (float16[1, 4, h, 8] x) => (float16[] y) {
          a = Conv <auto_pad = "SAME_UPPER", strides = [2, 2]> (x, kernel, bias)
          b = Relu (a)
          c = GlobalAveragePool (b)
          d = Flatten (c)
          e = Gemm (d, matrix, bias)
          f = LayerNormalization (e, scale)
          y = Softmax (f)
        }
        """,
        **{
            name: floats(*shape).astype("float16")
            for name, shape in {"kernel": (4, 4, 3, 3), "matrix": (4, 4), "bias": (4,), "scale": (4,)}.items()
        },
    )
    text = check_against_runtime(baton, model, {"x": floats(1, 4, 7, 8).astype("float16")}, tolerance=1e-2)
    # Each of the two layers widens its bias and rounds its result.
    assert text.count("cast(%bias") == 2
    assert text.count('dtype="float16"') == 2


@pytest.mark.parametrize(
    ("base", "exponent", "wanted"),
    [(np.float32(-1), np.int64(2**24 + 1), -1), (np.float32(2), np.float64(100.000003), 2**100.000003)],
)
def test_an_exponent_is_not_rounded_to_the_type_of_its_base(baton, base, exponent, wanted):
    kind = "int64" if exponent.dtype == np.int64 else "double"
    import_model(baton, model_of(f"g (float a, {kind} b) => (float y) {{ y = Pow (a, b) }}"))
    assert run_imported(baton, {"a": base, "b": exponent})[0] == np.float32(wanted)


@pytest.mark.parametrize(
    ("op", "left", "right", "terms", "on_integers"),
    [
        ("MatMul", "1, n", "n, 1", 33000, True),
        ("MatMul", "1, n", "n, 1", 40000, False),
        ("MatMul", "2, 1, open", "2, open, 1", 40000, False),
        ("Gemm", "1, n", "n, 1", 40000, False),
        ("Conv", "1, n, 1, 1", "1, n, 1, 1", 40000, False),
    ],
)
def test_a_product_of_dequantised_values_never_wraps(baton, op, left, right, terms, on_integers):
    declared = [shape.replace("open", "?").replace("n", str(terms)) for shape in (left, right)]
    model = model_of(
        f"""
        g (uint8[{declared[0]}] a, uint8[{declared[1]}] b) => (float[] y) {{
          p = DequantizeLinear (a, scale)
          q = DequantizeLinear (b, scale)
          y = {op} (p, q)
        }}
        """,
        scale=np.float32(1 / 256),
    )
    import_model(baton, model)
    a, b = (
        np.full([int(n) for n in shape.replace("?", str(terms)).split(",")], 255, "uint8")
        for shape in declared
    )
    np.testing.assert_allclose(run_imported(baton, {"a": a, "b": b})[0], terms * (255 / 256) ** 2, rtol=1e-4)
    assert ("qnn.dense" in (baton.folder / "model.relay").read_text()) == on_integers
