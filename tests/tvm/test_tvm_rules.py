"""The `tvm` rules agree with TVM 0.19 on what it reads and builds."""

import numpy as np
import pytest
from diagnostics import findings

HEAD = """#[version = "0.0.5"]
def @main(%x: Tensor[(1, 2, 4, 4), float32], %q: Tensor[(4), int8], %shape: Tensor[(2), int64]) { """
# The call, the rule that reports it, and what the fix makes of it.
CASES = [
    ("nn.pad(%x, 0f, pad_width=[[0, 0], [0, 0], [1, 1], [1, 1]])", None, None),
    ("cumsum(%x, axis=1)", "tvm-missing-attribute", 'axis=1, attrs_type_key="relay.attrs.ScanopAttrs")'),
    ("image.resize2d(%x, size=[8, 8])", "tvm-missing-attribute", "roi=[0f, 0f, 0f, 0f]"),
    ("dyn.reshape(%x, %shape)", "tvm-missing-attribute", "newshape=None"),
    ("qnn.dequantize(%q, 1f, 0)", "tvm-missing-attribute", 'out_dtype="float32"'),
    ('qnn.dequantize(%q, 1f, 0, out_dtype="")', "tvm-attribute", 'out_dtype="float32"'),
    ("sum(%x, axis=1)", "tvm-attribute", "axis=[1]"),
    ('qnn.quantize(%x, 1f, 0, out_dtype="int8", rounding="TOEVEN")', "tvm-attribute", 'out_dtype="int8")'),
    ('qnn.quantize(%x, 1f, 0, out_dtype="int8", rounding="TONEAREST")', "tvm-attribute", 'out_dtype="int8")'),
    ("maximum(%x, -3.4028235e+38f)", "tvm-literal", "-3.4028234e+38f)"),
    ("hardswish(%x)", "tvm-operator", None),
    ("nn.dense(%x, reshape(%x, newshape=[8, 4]), units=None)", "tvm-operator", None),
    ('qnn.requantize(%q, 1f * 2f, 0, 1f, 0, out_dtype="int8")', "tvm-operator", None),
    ("nn.pad(%x, pad_width=[[0, 0], [0, 0], [1, 1], [1, 1]], pad_value=1f)", "tvm-operator", None),
]


@pytest.mark.parametrize(("call", "rule", "fixed"), CASES)
def test_rule(baton, call, rule, fixed):
    text = HEAD + call + " }"
    assert findings(baton, text, "--select", "tvm") == ([rule] if rule else [])
    if fixed:
        assert fixed in baton("lint", "-", "--select", "tvm", "--fix", "--unsafe-fixes", input=text).stdout


def test_a_renamed_parameter_whose_weight_keeps_its_key(baton):
    np.savez(baton.folder / "weights.npz", **{"conv.bias": np.float32(1)})
    baton.write("baton.toml", '[run]\nparams = "weights.npz"')
    model = baton.write("model.relay", "def @main(%conv.bias: float32) { %conv.bias }")
    done = baton("lint", model, "--select", "tvm", "--fix", expect=1)
    assert "TVM would not find this weight, which is stored as `conv.bias`" in done.stdout + done.stderr
