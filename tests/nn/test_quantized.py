"""The qnn operators, bit for bit against exact arithmetic, with scales built in or given at run time."""

import math
from fractions import Fraction

import numpy as np
import pytest
from numpy_layers import Window
from onnx_reference import onnx, relaid
from value_tests import values_of

f32, i32 = np.float32, np.int32


def saturated(values, dtype):
    return np.clip(values, np.iinfo(dtype).min, np.iinfo(dtype).max).astype(dtype)


def away(values):
    values = np.asarray(values, "float64")
    return np.copysign(np.floor(abs(values) + 0.5), values)


@np.vectorize
def rescaled(value, scale, target, upward=True):
    """The product with the ratio of the scales, after rounding that to 31 bits."""
    significand, exponent = math.frexp(float(scale) / float(target))
    exact = int(value) * int(away(significand * 2**31)) * Fraction(2) ** (exponent - 31)
    return math.floor(exact + Fraction(1, 2)) if upward or exact >= 0 else math.ceil(exact - Fraction(1, 2))


def legalized(baton, program):
    text = baton("opt", "-", "--passes", "Legalize", "--verify-each", input=program).stdout
    assert "qnn." not in text
    return text


@pytest.fixture(params=["constant", "variable", "legalized"])
def constant(request, calls):
    """The positions of the arrays that are built in."""
    if request.param == "legalized":
        calls.rewrite = lambda program: legalized(calls.baton, program)
        # ONNX leaves open what `Cast` gives for a float that is out of range.
        calls.opsets = ()
    return range(1, 8) if request.param == "constant" else ()


@values_of("qnn.requantize")
def test_requantize(calls, constant):
    x = (
        np.concatenate([np.arange(-12, 12), calls.random.integers(-(2**20), 2**20, 48)])
        .reshape(-1, 4)
        .astype("int32")
    )
    for scale, zero, dtype in [
        (f32(0.25), i32(0), "int8"),
        (f32(3.7e-5), i32(-3), "uint8"),
        (f32([0.5, 1e-3, 77.7, 1e-30]), i32([0, 1, -2, 3]), "int32"),
        # These reach both ends of the range in which the product's upper half is enough.
        (f32([0.125, 0.2499, 3.7e-5, 2.4e-10]), i32([0, 1, -2, 2**30]), "int32"),
    ]:
        for rounding in ["UPWARD", "TONEAREST"]:
            want = saturated(rescaled(x - zero, scale, 1, rounding == "UPWARD") + 5, dtype)
            call = f'qnn.requantize($0, $1, $2, $3, 5, rounding="{rounding}", out_dtype="{dtype}")'
            calls.add(call, [x, scale, zero, f32(1)], want, constant=constant)
    calls.check()


@values_of("qnn.quantize qnn.dequantize")
def test_quantize_and_dequantize(calls, constant):
    x = f32([[0.5, -0.5, 1.5, -2.5], [np.inf, -np.inf, 1e20, 0.49999997]])
    for dtype in ["int8", "uint8", "int16", "int32"]:
        calls.add(
            f'qnn.quantize($0, $1, $2, out_dtype="{dtype}")',
            [x, f32(1), i32(2)],
            saturated(away(x) + 2, dtype),
            constant=constant,
        )
    want = onnx("QuantizeLinear", x[0], f32(1), np.int8(3))
    calls.add(
        'qnn.quantize($0, $1, 3, rounding="TOEVEN", out_dtype="int8")',
        [x[0], f32(1)],
        want,
        constant=constant,
    )
    call = 'qnn.requantize($0, $1, 0, 1f, 3, rounding="TOEVEN", out_dtype="int8")'
    calls.add(call, [i32(x[0] * 2), f32(0.5)], want, constant=constant)
    q, scales, zeros = calls.integers(3, 5), f32([0.1, 2, 0.3]), i32([1, -2, 0])
    want = onnx("DequantizeLinear", q, scales, zeros.astype("int8"), axis=0)
    calls.add(
        'qnn.dequantize($0, $1, $2, axis=0, out_dtype="float32")',
        [q, scales, zeros],
        want,
        constant=constant,
        tolerance=0,
    )
    calls.check()


@values_of("qnn.conv2d qnn.conv2d_transpose qnn.dense qnn.batch_matmul")
def test_products_pad_with_the_zero_point(calls, constant):
    x, w, zeros = (
        calls.integers(1, 4, 5, 6, dtype="uint8"),
        calls.integers(6, 2, 3, 3),
        i32([1, -2, 3, 0, 5, 7]),
    )
    centred = x.astype("float32") - 131
    want = onnx("Conv", centred, w - f32(zeros)[:, None, None, None], pads=[1, 2, 0, 1], group=2).astype(
        "int32"
    )
    call = 'qnn.conv2d($0, $1, $2, $3, 1f, 1f, padding=[1, 2, 0, 1], groups=2, out_dtype="int32")'
    calls.add(call, [x, w, i32(131), zeros], want, constant=constant)
    by_group = onnx(
        "Conv", centred, w - f32([4, -9]).repeat(3)[:, None, None, None], pads=[1, 2, 0, 1], group=2
    )
    calls.add(call, [x, w, i32(131), i32([4, -9])], by_group.astype("int32"), constant=constant)
    for strides in [[1, 1], [2, 2]]:
        want = onnx("ConvTranspose", centred, w[:4] - f32(3), strides=strides).astype("int32")
        call = f'qnn.conv2d_transpose($0, $1, $2, $3, 1f, 1f, strides={strides}, out_dtype="int32")'
        calls.add(call, [x, w[:4], i32(131), i32(3)], want, constant=constant)
    a, b = x.reshape(-1, 6), w.reshape(-1, 6)[:6]
    want = (a.astype("int32") - 131) @ (b - zeros[:, None]).T
    calls.add(
        'qnn.dense($0, $1, $2, $3, 1f, 1f, out_dtype="int32")',
        [a, b, i32(131), zeros],
        want,
        constant=constant,
    )
    left, right = x[0], w.reshape(-1)[:72].reshape(4, 3, 6)
    call = 'qnn.batch_matmul($0, $1, $2, $3, 1f, 1f, transpose_b=True, out_dtype="int32")'
    calls.add(
        call, [left, right, i32(131), i32(3)], (i32(left) - 131) @ (i32(right) - 3).mT, constant=constant
    )
    calls.check()


@values_of("qnn.contrib_dense_pack")
def test_a_product_with_a_packed_weight(calls, constant):
    x, w, zeros = calls.integers(5, 7, dtype="uint8"), calls.integers(6, 7), i32([1, -2, 3, 0, 5, 7])
    call = 'qnn.contrib_dense_pack($0, $1, 131, $2, 1f, 1f, weight_layout="NC3n", out_dtype="int32")'
    calls.add(
        call, [x, relaid(w, "NC", "NC3n"), zeros], (i32(x) - 131) @ (w - zeros[:, None]).T, constant=constant
    )
    calls.add(call, [x, relaid(w, "NC", "NC3n"), i32(5)], (i32(x) - 131) @ (i32(w) - 5).T, constant=constant)
    calls.check()


@values_of("qnn.add qnn.subtract qnn.mul")
def test_arithmetic(calls, constant):
    a, b, scales = calls.integers(5, 3), calls.integers(3), f32([0.01, 0.02, 0.04])
    left, right = (
        rescaled(a.astype("int32") - 3, f32(0.03), f32(0.05)),
        rescaled(b.astype("int32") + 1, scales, f32(0.05)),
    )
    product = rescaled((a.astype("int32") - 3) * (b.astype("int32") + 1), f32(0.03) * scales, f32(0.05))
    for name, want in [("add", left + right), ("subtract", left - right), ("mul", product)]:
        call = f"qnn.{name}($0, $1, $2, 3, $3, -1, $4, 7)"
        calls.add(call, [a, b, f32(0.03), scales, f32(0.05)], saturated(want + 7, "int8"), constant=constant)
    calls.check()


FUNCTIONS = {
    "qnn.tanh": np.tanh,
    "qnn.exp": np.exp,
    "qnn.abs": abs,
    "qnn.erf": np.vectorize(math.erf),
    "qnn.sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "qnn.hardswish": lambda x: x * np.clip(x + 3, 0, 6) / 6,
}
FUNCTIONS_OF_POSITIVES = {"qnn.log": np.log, "qnn.sqrt": np.sqrt, "qnn.rsqrt": lambda x: x**-0.5}


@values_of(" ".join(FUNCTIONS | FUNCTIONS_OF_POSITIVES))
def test_functions(calls, constant):
    for name, function in (FUNCTIONS | FUNCTIONS_OF_POSITIVES).items():
        q = np.arange(0 if name in FUNCTIONS else 101, 256, dtype="uint8")
        want = saturated(away(function((f32(q) - 100) * f32(0.04)) / f32(0.013)) + 90, "uint8")
        calls.add(f"{name}($0, $1, 100, $2, 90)", [q, f32(0.04), f32(0.013)], want, constant=constant)
    calls.check()


@values_of("qnn.softmax")
def test_integer_softmax_is_close_to_the_real_one(calls):
    q = np.random.default_rng(1).integers(-40, 40, (4, 10), "int8")
    call = '(cast(qnn.softmax($0, 0.05f, 0, 0.00390625f, -128), dtype="float32") + 128f) / 256f'
    calls.add(call, [q], onnx("Softmax", q * f32(0.05)), tolerance=0.025)
    calls.check()


@pytest.mark.parametrize("scale", ["0.05f", "%s"])
def test_legalize_keeps_every_bit(baton, scale):
    q = np.arange(-128, 128, dtype="int8").reshape(1, 4, 8, 8)
    calls = [
        "qnn.softmax(%q, $, 0, 0.00390625f, -128, axis=2)",
        "qnn.leaky_relu(%q, $, 3, 0.07f, -2, alpha=0.3f)",
        "qnn.hardswish(%q, $, 3, 0.02f, -9)",
        "qnn.avg_pool2d(%q, $, 3, 0.07f, -2, pool_size=[2, 2])",
        "qnn.concatenate((%q, %q), ($, 0.1f), (1, 2), $, 3)",
        'qnn.quantize(cast(%q, dtype="float32") * $, 0.1f, 1, rounding="TOEVEN", out_dtype="int8")',
        *(
            f'qnn.requantize(%q, $, 1, 0.1f, 2, rounding="{rounding}", compute_dtype="{dtype}", out_dtype="int8")'
            for rounding in ("UPWARD", "TONEAREST", "TOEVEN", "TFLITE")
            for dtype in ("int64", "float32", "float64")
        ),
        'qnn.requantize(cast(%q, dtype="int64") * 999i64, 1e-3f64, 0, $, 0, rounding="TFLITE", out_dtype="int16")',
        'qnn.softmax(%q, $, 0, 0.00390625f, -128, axis=2, beta=1.5f, rounding="TFLITE")',
        'qnn.leaky_relu(%q, $, 3, 0.07f, -2, alpha=0.3f, rounding="TFLITE")',
        'qnn.hardswish(%q, $, 3, 0.02f, -9, rounding="TFLITE")',
        'qnn.avg_pool2d(%q, $, 3, $, 3, pool_size=[2, 3], padding=[1, 1], rounding="TFLITE")',
        *(
            f'qnn.{name}(%q, reverse(%q, axis=2), $, 3, 0.03f, -7, 0.09f, 1, rounding="TFLITE")'
            for name in ("add", "subtract", "mul")
        ),
    ]
    body = ", ".join(calls).replace("$", scale)
    program = f"def @main(%q: Tensor[(1, 4, 8, 8), int8], %s: float32) {{ ({body}) }}"
    inputs = {"q": q, "s": f32(0.05)}
    results = zip(
        calls, baton.run(legalized(baton, program), inputs), baton.run(program, inputs), strict=True
    )
    for call, got, want in results:
        np.testing.assert_array_equal(got, want, err_msg=call)


@values_of("qnn.simulated_quantize qnn.simulated_dequantize relay.op.annotation.simulated_quantize")
def test_simulated_quantization(calls):
    x, scales, zeros = calls.floats(4, 2) * 40, f32([0.5, 0.1]), i32([3])
    for code, want in [(0, x), (2, np.clip(away(x / scales) + 3, 0, 255).astype("float32"))]:
        calls.add("qnn.simulated_quantize($0, $1, $2, $3)", [x, i32(code), scales, zeros], want)
    calls.add("qnn.simulated_dequantize($0, 1, $1, $2)", [x, scales, zeros], (x - 3) * scales)
    calls.add(
        "relay.op.annotation.simulated_quantize($0, 2f, -7f, 7f, kind=1)",
        [x],
        f32(away(np.clip(x / 2, -7, 7)) * 2),
    )
    calls.check()


@values_of("fixed_point_multiply fixed_point_multiply_per_axis")
def test_fixed_point_products(calls):
    x = calls.integers(3, 17, dtype="int16").astype("int32")
    multipliers, shifts = i32([2**30, 1395864371, 2**31 - 1]), i32([0, -4, 3])
    want = i32(np.floor(x * (multipliers * 2.0 ** (shifts - 31))[:, None] + 0.5))
    for row in range(3):
        calls.add(
            f"fixed_point_multiply($0, multiplier={multipliers[row]}, shift={shifts[row]})",
            [x[row]],
            want[row],
        )
    call = "fixed_point_multiply_per_axis($0, $1, $2, $3, is_lshift_required=True, is_rshift_required=True, axes=[0])"
    calls.add(call, [x, multipliers, shifts.clip(0), (-shifts).clip(0)], want)
    calls.check()


@values_of("qnn.leaky_relu qnn.avg_pool2d qnn.concatenate")
def test_layers_that_requantize(calls, constant):
    q = np.arange(-128, 128, dtype="int8").reshape(1, 4, 8, 8)
    moved = rescaled(i32(q) - 3, f32(0.05), f32(0.07)) - 2
    scales = [q, f32(0.05), f32(0.07)]
    # TVM rounds the two shares of a negative element, its own and the zero point's, one by one.
    leaky = np.where(q < 3, rescaled(moved, 0.25, 1) + rescaled(-2, 0.75, 1), moved)
    calls.add("qnn.leaky_relu($0, $1, 3, $2, -2, alpha=0.25f)", scales, np.int8(leaky), constant=constant)
    pooled = np.int8(np.trunc(Window(2, 2).over(moved).mean((4, 5))))
    calls.add(
        "qnn.avg_pool2d($0, $1, 3, $2, -2, pool_size=[2, 2], strides=[2, 2])",
        scales,
        pooled,
        constant=constant,
    )
    joined = np.concatenate([np.int8(moved), q], 1)
    calls.add(
        "qnn.concatenate(($0, $0), ($1, $2), (3, -2), $2, -2, axis=1)", scales, joined, constant=constant
    )
    calls.check()


@values_of("qnn.unpack")
def test_unpack(calls, constant):
    x = calls.integers(3, 37, dtype="uint8")
    for bits in [1, 2, 4]:
        fields = x[..., None] >> np.arange(0, 8, bits, dtype="uint8") & (2**bits - 1)
        calls.add(f"qnn.unpack($0, bits={bits})", [x], fields.reshape(3, -1), dynamic=[0])
    calls.check()


@values_of("qnn.block_dequantize")
def test_block_dequantize(calls, constant):
    x = calls.integers(6, 40)
    for axis, size, scale, zero in [
        (-1, 16, calls.floats(6, 3), calls.integers(6, 3, dtype="uint8")),
        (0, 2, calls.floats(3, 40, dtype="float16"), i32(-5)),
        (1, 64, calls.floats(6, 1), calls.floats(6, 1)),
    ]:
        scales, zeros = (
            np.broadcast_to(f32(v), scale.shape).repeat(size, axis)[:6, :40] for v in (scale, zero)
        )
        call = f"qnn.block_dequantize($0, $1, $2, axis={axis}, block_size={size})"
        calls.add(call, [x, scale, zero], (x - zeros) * scales, constant=constant, tolerance=0)
    calls.check()


@values_of("qnn.block_quantize")
def test_block_quantize(calls, constant):
    x = calls.floats(5, 96)
    x[1, :32] = 0
    x[2, :4] = [127, 0.5, 1.5, -2.5]
    for length in [96, 70]:
        blocks = np.where(np.arange(96) < length, x, 0).reshape(5, 3, 32)
        scales = abs(blocks).max(-1) / f32(127)
        steps = np.rint(blocks * (1 / np.where(scales == 0, 1, scales))[..., None])
        want = [steps.reshape(5, 96)[:, :length].astype("int8"), scales]
        calls.add("qnn.block_quantize($0, block_size=32)", [x[:, :length]], want, dynamic=[0], tolerance=0)
    calls.check()
