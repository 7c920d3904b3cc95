"""The table `[profile]`, and the findings on what an accelerator cannot do."""

import numpy as np
import pytest
from diagnostics import findings, report

PROFILE = """[profile]
operators = ["qnn.conv2d", "qnn.requantize"]
dtypes = ["int8", "int32"]
require."qnn.conv2d" = ["weight.shape[2] <= 3", { that = "strides[0] == 1", message = "it cannot stride" }]
"""


def network(kernel=3, stride=1, last="%small", weight="%w"):
    return f"""def @main(%x: Tensor[(1, 2, 8, 8), int8], %w: Tensor[(2, 2, {kernel}, {kernel}), int8]) {{
  let %sums = qnn.conv2d(%x, {weight}, 0, 0, 0.5f, [0.5f, 1f], strides=[{stride}, 1], out_dtype="int32");
  let %small = qnn.requantize(%sums, [0.25f, 0.5f], 0, 1f, 0, axis=1, out_dtype="int8");
  {last}
}}"""


def lint(baton, text, profile=PROFILE):
    baton.write("baton.toml", profile)
    return [(entry["line"], entry["code"], entry["message"]) for entry in report(baton, text, command="lint")]


def test_a_model_that_fits(baton):
    assert lint(baton, network()) == []


def test_each_unmet_requirement_is_told_with_its_values(baton):
    (first, second) = lint(baton, network(kernel=5, stride=2))
    assert first[:2] == second[:2] == (2, "profile-requirement")
    assert "`weight.shape[2] <= 3` must hold (`weight` is Tensor[(2, 2, 5, 5), int8])" in first[2]
    assert "it cannot stride (`strides` is [2, 1])" in second[2]


def test_operators_and_dtypes(baton):
    found = lint(baton, network(last="qnn.dequantize(%small, 1f, 0)"))
    assert sorted(found) == [
        (4, "profile-dtype", "`qnn.dequantize` gives float32, which is not among the profile's dtypes"),
        (4, "profile-operator", "`qnn.dequantize` is not among the profile's operators"),
    ]


def test_every_layer_is_marked(baton):
    assert len(lint(baton, network(last="abs(" * 9 + "%small" + ")" * 9))) == 9


def test_budgets_are_met_exactly_and_passed_by_a_byte(baton):
    # The kernel and the two vectors of scales; the input and the int8 result, since the sums are fused away.
    weights, activations = 36 + 8 + 8, 128 + 72
    budgets = "[profile]\nweight-bytes = {}\nactivation-bytes = {}"
    assert lint(baton, network(), budgets.format(weights, activations)) == []
    assert lint(baton, network(), budgets.format(weights - 1, activations - 1)) == [
        (
            3,
            "profile-memory",
            "the weights take 52 bytes, and pass the profile's 51 at this `qnn.requantize`",
        ),
        (3, "profile-memory", "activations take 200 bytes here, and the profile allows 199"),
    ]


def test_the_example_profile(baton):
    folder = baton.root / "examples" / "profile"
    baton("lint", folder / "model.relay")
    wide = (folder / "model.relay").read_text().replace("strides=[2, 2]", "strides=[4, 4]")
    assert findings(baton, wide, "--config", folder / "baton.toml") == ["profile-requirement"]


def test_steps_on_stored_weights_are_no_layers(baton):
    text = network(weight="reverse(%w, axis=0)")
    assert [code for _, code, _ in lint(baton, text)] == ["profile-operator"]
    np.savez(baton.folder / "weights.npz", w=np.zeros((2, 2, 3, 3), "int8"))
    assert lint(baton, text, PROFILE + '[run]\nparams = "weights.npz"') == []


def test_requirements_in_nested_tables_and_on_declared_operators(baton):
    profile = """[operators."acme.relu"]\nargs = ["data"]\nshape = "data.shape"\ndtype = "data.dtype"
[profile]\nrequire.acme.relu = ["data.rank == 2"]"""
    assert [code for _, code, _ in lint(baton, network(last="acme.relu(%small)"), profile)] == [
        "profile-requirement"
    ]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('operators = ["qnn.conv2"]', "did you mean `qnn.conv2d`?"),
        ('dtypes = ["byte"]', "there is no dtype `byte`"),
        ('require."nn.dense" = ["wieght.rank == 2"]', "did you mean `weight`?"),
        ('require."nn.dense" = "data.rank == 2"', "must be"),
        ("weight-bytes = -1", "must be"),
        ("weight_bytes = 1", "weight-bytes"),
    ],
)
def test_a_faulty_profile_is_located(baton, line, message):
    baton.write("baton.toml", f"[profile]\n{line}\n")
    error = baton("lint", baton.write("model.relay", network()), expect=2).stderr
    assert message in error and "baton.toml:2:" in error


NODES = """def @main(%x: Tensor[(1, 2, 8, 8), float32], %w: Tensor[(2, 2, 5, 5), float32]) {
  let %conv = onnx.Conv(%x, %w);
  onnx.Relu(%conv)
}"""


@pytest.mark.parametrize(
    ("lines", "line", "message"),
    [
        ('operators = ["onnx.Conv"]', 3, "`onnx.Relu` is not among"),
        ('operators = ["onnx.Conv", "qnn.conv2d"]', 3, "`onnx.Relu`, as `nn.relu`, is not among"),
        ('operators = ["nn.relu"]', 2, "`onnx.Conv`, as `nn.conv2d`, is not among"),
        (
            'require."onnx.Conv" = ["W.shape[2] <= 3", "group == 1", "strides[0] < 3", "B.rank == 1"]',
            2,
            "`W.shape[2] <= 3` must",
        ),
        ('require."nn.conv2d" = ["weight.shape[2] <= 3"]', 2, "as `nn.conv2d`, does not fit"),
        ("weight-bytes = 399", 2, "the weights take 400 bytes"),
    ],
)
def test_onnx_nodes(baton, lines, line, message):
    (found,) = lint(baton, NODES, "[profile]\n" + lines)
    assert found[0] == line and message in found[2]


QUANTIZED = "let %q = qnn.add(%x, %x, 1f, 0, 1f, 0, 1f, 0); let %f = qnn.dequantize(%q, 1f, 0);"


@pytest.mark.parametrize(
    ("rule", "body", "count"),
    [
        (
            "float-island",
            QUANTIZED + 'let %g = exp(%f); qnn.quantize(%g * tanh(%g), 1f, 0, out_dtype="int8")',
            1,
        ),
        ("float-island", QUANTIZED + "nn.softmax(%f)", 0),
        ("float-island", QUANTIZED + 'qnn.quantize(%f, 2f, 0, out_dtype="int8")', 0),
        ("float-island", 'qnn.quantize(%y * qnn.dequantize(%x, 1f, 0), 1f, 0, out_dtype="int8")', 0),
        ("identity-transpose", "transpose(%y, axes=[0, -2, 2])", 1),
        ("identity-transpose", "transpose(%y)", 1),
        ("identity-transpose", "transpose(%y, axes=[1, 0, 2])", 0),
        ("identity-transpose", 'layout_transform(%y, src_layout="NCW", dst_layout="NCW")', 1),
    ],
)
def test_waste_that_matters_to_an_accelerator(baton, rule, body, count):
    text = f"def @main(%x: Tensor[(1, 4, 1), int8], %y: Tensor[(1, 4, 1), float32]) {{ {body} }}"
    assert findings(baton, text, "--select", rule) == [rule] * count
