"""FakeQuantizationToInteger on values that come near the range of int32."""

import numpy as np
import pytest

X, MASK = "qnn.dequantize(%x, 0.05f, 0)", "qnn.dequantize(%mask, 39.2f, 255)"
LONG = "reshape(broadcast_to(qnn.dequantize(%mask, 0.001f, 0), shape=[625, 64]), newshape=[1, 40000])"


@pytest.mark.parametrize(
    ("region", "step", "on_integers"),
    [
        (f"{X} + {MASK}", 0.001, True),
        (f"{X} + {MASK} + {MASK} - {MASK}", 0.001, True),
        (f"clip({X} - {MASK}, a_min=-1e9, a_max=1e9)", 0.001, True),
        (f"concatenate(({X}, {MASK}))", 0.001, True),
        (f"mean(reshape({X} + {MASK}, newshape=[32, 2]), axis=[1])", 0.001, True),
        (f"{X} + qnn.dequantize(%mask, 1e7f, 255)", 0.001, False),
        (f"{X} + -1e30f", 0.001, False),
        (f"clip({X}, a_min=1e9, a_max=2e9)", 0.001, False),
        ("qnn.dequantize(%x, 1e6f, 0)", 0.001, False),
        (f"nn.dense({LONG}, {LONG})", 20.0, False),
        (
            "qnn.dequantize(%x, 1e-4f, 0) * qnn.dequantize(%x, 1e-4f, 0) + qnn.dequantize(%bias, 1e-8f, 0)",
            0.1,
            True,
        ),
        ("nn.relu(qnn.dequantize(%x, 0.05f, -100))", 0.1, False),
    ],
)
def test_no_value_wraps(baton, region, step, on_integers):
    inputs = {
        "x": np.arange(64, dtype="uint8"),
        "mask": np.where(np.arange(64) % 16 == 3, 0, 255).astype("uint8"),
        "bias": np.full(64, 2**31 - 1, "int32"),
    }
    text = f"""def @main(%x: Tensor[(64), uint8], %mask: Tensor[(64), uint8], %bias: Tensor[(64), int32]) {{
      qnn.quantize({region}, {step}f, 0, out_dtype="uint8")
    }}"""
    integer = baton("opt", "-", "--passes", "FakeQuantizationToInteger", input=text).stdout
    assert ("dequantize" not in integer) == on_integers
    (got,), (wanted,) = baton.run(integer, inputs, "-O0"), baton.run(text, inputs, "-O0")
    assert abs(got.astype(int) - wanted).max() <= 1
