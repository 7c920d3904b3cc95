"""What nodes mean in old opsets, and the opsets in which they are refused."""

import numpy as np
import onnx
import pytest
from onnx_models import floats, import_model, model_of, run_imported

X = floats(2, 3, 3, 3)
CHANNELS = np.float32([0.5, 2, 3])
COLUMN = CHANNELS[:, None, None]


@pytest.mark.parametrize(
    ("node", "wanted"),
    [
        ("PRelu (x, c)", np.where(X < 0, X * COLUMN, X)),
        ("Add <broadcast = 1, axis = 1> (x, c)", X + COLUMN),
        ("Sub <broadcast = 1, axis = 2> (x, c)", X - CHANNELS[:, None]),
        ("Div <broadcast = 1> (x, c)", X / CHANNELS),
        ("Greater <broadcast = 1, axis = 1> (x, c)", X > COLUMN),
        ("Dropout <is_test = 1> (x)", X),
        (
            "BatchNormalization <is_test = 1, epsilon = 0.0> (x, c, c, c, c)",
            (X - COLUMN) * COLUMN**0.5 + COLUMN,
        ),
    ],
)
def test_opset_6(baton, node, wanted):
    import_model(
        baton, model_of(f"g (float[2, 3, 3, 3] x) => (float[] y) {{ y = {node} }}", opset=6, c=CHANNELS)
    )
    np.testing.assert_allclose(run_imported(baton, {"x": X})[0], wanted, atol=1e-5)


@pytest.mark.parametrize(
    ("opset", "node", "reason"),
    [
        (30, "Relu (x)", "has opset 30, and Baton knows those up to 29"),
        (1, "Tile (x, x, x)", "has opset 1, and Baton knows the operator from 6 on"),
        (8, "MeanVarianceNormalization <across_channels = 1> (x)", "from 9 on"),
        (6, "BatchNormalization <is_test = 0> (x, x, x, x, x)", "training"),
    ],
)
def test_nodes_whose_meaning_is_not_known_are_refused(baton, opset, node, reason):
    model = model_of(f"g (float[2] x) => (float[2] y) {{ y = {node} }}", opset=opset)
    assert reason in import_model(baton, model, expect=1).stderr


def test_each_domain_and_each_function_has_its_own_opset(baton):
    model = model_of(
        """
        g (float[2] x) => (float[2] y, float[2] z) { y = com.microsoft.Gelu (x) z = local.Later (x) }
        <domain: "local", opset_import: ["" : 99]>
        Later (x) => (y) { y = Relu (x) }
        """
    )
    model.opset_import.append(onnx.helper.make_opsetid("com.microsoft", 2))
    message = import_model(baton, model, expect=1).stderr
    assert "com.microsoft.Gelu: the model has opset 2" in message
    assert "Relu: the model has opset 99" in message


def test_a_model_must_name_its_opset(baton):
    model = model_of("g (float[2] x) => (float[2] y) { y = Softmax (x) }")
    del model.opset_import[:]
    assert "does not say which opset" in import_model(baton, model, expect=1).stderr


def test_no_operator_is_taken_before_it_existed(baton):
    first = {}
    for schema in onnx.defs.get_all_schemas_with_history():
        if not schema.domain:
            first[schema.name] = min(schema.since_version, first.get(schema.name, schema.since_version))
    # ONNX Runtime has these two in every opset.
    later = {
        op: since
        for op, since in first.items()
        if since > 1 and op not in ("LayerNormalization", "ThresholdedRelu")
    }
    functions = "".join(
        f'<domain: "local", opset_import: ["" : {since - 1}]> Early{op} (x) => (y) {{ y = {op} (x) }}'
        for op, since in later.items()
    )
    calls = " ".join(f"y{op} = local.Early{op} (x)" for op in later)
    model = model_of(f"g (float[2] x) => (float[2] yErf) {{ {calls} }} {functions}")
    reasons = dict(
        line.strip().split(": ", 1) for line in import_model(baton, model, expect=1).stderr.splitlines()[1:]
    )
    for op, since in later.items():
        assert "not supported" in reasons[op] or f"from {since} on" in reasons[op], op
