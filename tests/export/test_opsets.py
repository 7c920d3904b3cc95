"""`export --opset`, on the node tests of the `onnx` package and on small models."""

import numpy as np
import onnx
import pytest
from node_cases import (
    a_few_of_each_operator,
    as_array,
    copied,
    is_random,
    ports_of,
    single_node_cases,
    store_inputs,
)
from onnx_models import exported, floats, model_of, run_exported, runtime_session

# ONNX Runtime or ONNX's checker fails on some valid nodes of these, in their own opset too.
FAULTY_IN_RUNTIME = (
    "test_averagepool_1d_dilations_same",
    "test_convinteger_with_padding",
    "test_dft",
    "test_gru_batchwise",
    "test_lstm_batchwise",
    "test_maxunpool_export_4d",
    "test_negative_pad_axes",
    "test_reduce_max_empty_set_bool",
    "test_roialign_mode_max",
    "test_simple_rnn_batchwise",
)
# Opset 8 gave `Scan` a batch axis, which no later one has.
REFUSED = {"test_scan_sum"}


def has_bfloat16(case):
    return any(port.type.tensor_type.elem_type == onnx.TensorProto.BFLOAT16 for port in ports_of(case.model))


def changed_lately(case):
    return case.model.opset_import[0].version > 25


@pytest.mark.parametrize("opset", [11, 18])
def test_nodes_give_their_answers_in_another_opset(baton, opset):
    usable = [
        case
        for case in single_node_cases()
        if not case.name.startswith(FAULTY_IN_RUNTIME) and not has_bfloat16(case) and not is_random(case)
    ]
    cases = {case.name: case for case in [*a_few_of_each_operator(usable), *filter(changed_lately, usable)]}
    faults = []
    for name in sorted(cases.keys() - REFUSED):
        model, inputs = copied(cases[name])
        store_inputs(model, inputs)
        onnx.save(model, baton.folder / "model.onnx")
        try:
            results = run_exported(baton, "model.onnx", inputs, "--opset", opset)
            for got, want in zip(results, cases[name].data_sets[0][1], strict=True):
                np.testing.assert_allclose(got, as_array(want), rtol=3e-3, atol=1e-4, strict=True)
        except Exception as error:
            if "NOT_IMPLEMENTED" not in str(error):
                faults.append(f"{name}: {error}")
    assert len(cases) > 400 and not faults, "\n".join(faults)


def test_names_survive_and_only_what_the_opset_lacks_is_written_out(baton):
    model = model_of(
        """g (float[N, 4] x) => (float[N, 1] y) {
          [first] a = Relu (x)  [smooth] b = Gelu (a)  [last] y = ReduceMean (b, axes) }""",
        axes=[1],
    )
    onnx.save(model, baton.folder / "model.onnx")
    older = exported(baton, "model.onnx", "--opset", 11)
    nodes = {node.output[0]: node for node in older.graph.node}
    assert (nodes["a"].name, nodes["y"].name, nodes["b"].op_type) == ("first", "last", "Mul")
    assert [attribute.name for attribute in nodes["y"].attribute] == ["axes"]
    inputs = {"x": floats(5, 4)}
    wanted = runtime_session(model).run(None, inputs)
    np.testing.assert_allclose(runtime_session(older).run(None, inputs), wanted, atol=1e-6)


@pytest.mark.parametrize("opset", [10, 30])
def test_an_opset_out_of_range_is_refused(baton, opset):
    baton.write("p.relay", "def @main(%x: float32) { exp(%x) }")
    assert "from 11 to 29" in baton("export", "p.relay", "--opset", opset, "-o", "p.onnx", expect=2).stderr
