"""Opening an ONNX model as text and saving it changes nothing, and an edit changes only what it says."""

import concurrent.futures
import warnings

import ml_dtypes
import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnx.backend.test.case.node import collect_testcases
from onnx_models import floats, import_model, model_of, runtime_session


def without_value_info(model):
    def strip(graph):
        del graph.value_info[:]
        for attribute in (attribute for node in graph.node for attribute in node.attribute):
            if attribute.HasField("g"):
                strip(attribute.g)

    copy = onnx.ModelProto.FromString(model.SerializeToString())
    strip(copy.graph)
    return copy


def saved(baton, *edits, expect=0):
    """Makes the replacements in the verbatim text, and gives the model that it is saved as."""
    path = baton.folder / "model.relay"
    text = path.read_text()
    for old, new in edits:
        assert old in text
        text = text.replace(old, new)
    path.write_text(text)
    baton("export", "model.relay", "-o", "saved.onnx", expect=expect)
    return onnx.load(baton.folder / "saved.onnx")


def require_round_trip(baton, model):
    import_model(baton, model, "--verbatim")
    assert without_value_info(saved(baton)) == without_value_info(model)
    text = (baton.folder / "model.relay").read_text()
    baton("fmt", "--check", "model.relay")
    # The printer spells constants and graphs otherwise, which must come to the same.
    baton("opt", "model.relay", "-o", "model.relay")
    assert without_value_info(saved(baton)) == without_value_info(model)
    return text


def network():
    model = model_of(
        """
        net (float[N, 3, 8, 8] x) => (float[N, 16] y) {
          [first] c = Conv <strides = [2, 2], pads = [1, 1, 1, 1]> (x, w, b)
          [second] r = Relu (c)
          s = Split <axis = 1, num_outputs = 1> (r)
          m = ReduceMean <keepdims = 0> (s, axes)
          y = Reshape (m, shape)
        }
        """,
        w=floats(4, 3, 3, 3),
        b=floats(4),
        axes=[1],
        shape=[-1, 16],
    )
    model.producer_name, model.doc_string, model.model_version = "a tool", 'two\nlines, "quoted" é', 7
    model.graph.doc_string = model.graph.node[0].doc_string = model.graph.input[0].doc_string = "a note"
    helper.set_model_props(model, {"labels": "{0: 'cat'}", "": "no key"})
    return model


def test_every_node_case_survives(baton):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        cases = collect_testcases(None)

    def is_changed(case):
        source, copy = (baton.folder / f"{case.name}{ending}.onnx" for ending in ("", ".saved"))
        onnx.save(case.model, source)
        done = baton("export", source, "-o", copy, expect=None)
        return done.returncode != 0 or without_value_info(onnx.load(copy)) != without_value_info(case.model)

    with concurrent.futures.ThreadPoolExecutor(2) as pool:
        assert [case.name for case, bad in zip(cases, pool.map(is_changed, cases), strict=True) if bad] == []


def test_a_node_is_one_binding_in_its_own_names(baton):
    text = require_round_trip(baton, network())
    assert "let %c = onnx.Conv(%x, %w, %b, strides=[2, 2], pads=[1, 1, 1, 1]) /* span=first */;" in text
    assert "let %shape = [-1i64, 16i64];" in text
    assert text.count(" = onnx.") == 5


def test_value_info_holds_the_inferred_shapes(baton):
    import_model(baton, network(), "--verbatim")
    model = saved(baton)
    onnx.checker.check_model(model, full_check=True)
    shapes = {
        value.name: [dim.dim_param or dim.dim_value for dim in value.type.tensor_type.shape.dim]
        for value in model.graph.value_info
    }
    assert shapes == {"c": ["N", 4, 4, 4], "r": ["N", 4, 4, 4], "s": ["N", 4, 4, 4], "m": ["N", 4, 4]}


def test_an_edit_changes_one_node(baton):
    wanted = network()
    import_model(baton, wanted, "--verbatim")
    wanted.graph.node[1].op_type = "LeakyRelu"
    wanted.graph.node[1].attribute.append(helper.make_attribute("alpha", 2.0))
    assert without_value_info(saved(baton, ("onnx.Relu(%c)", "onnx.LeakyRelu(%c, alpha=2)"))) == wanted


def test_new_sizes_reach_the_inputs_and_outputs(baton):
    import_model(baton, network(), "--verbatim")
    model = saved(baton, ("(N, 3, 8, 8)", "(N, 3, 16, 8)"), ("[-1i64, 16i64]", "[-1i64, 32i64]"))
    onnx.checker.check_model(model, full_check=True)
    assert model.graph.input[0].doc_string == "a note"
    assert runtime_session(model).run(None, {"x": floats(2, 3, 16, 8)})[0].shape == (2, 32)


def test_a_copied_line_gets_a_name_of_its_own(baton):
    import_model(baton, network(), "--verbatim")
    line = "let %r = onnx.Relu(%c) /* span=second */;"
    model = saved(baton, (line, line + line.replace("(%c)", "(%r)")))
    onnx.checker.check_model(model, full_check=True)
    assert [node.name for node in model.graph.node][:3] == ["first", "second", "second_1"]


def test_the_text_saves_without_its_details(baton):
    import_model(baton, network(), "--verbatim")
    text = (baton.folder / "model.relay").read_text()
    model = saved(baton, ("details=meta[relay.Constant][0],", ""), (text[text.index("#[metadata]") :], ""))
    onnx.checker.check_model(model, full_check=True)


def test_missing_weights_do_not_become_inputs(baton):
    import_model(baton, network(), "--verbatim")
    (baton.folder / "model.safetensors").unlink()
    assert "no value for the weight `w`" in baton("export", "model.relay", "-o", "out.onnx", expect=2).stderr


ODD_NAMES = [
    "17",
    "a b",
    "x.0",
    "x",
    "é/ü:0",
    'q"\\',
    "*/ */",
    "a:1:2",
    " pad ",
    "%0",
    "__metadata__",
    "_",
    "a\nb",
]


def test_odd_names(baton):
    names = ["input", *ODD_NAMES]
    nodes = [helper.make_node("Add", [a, "w " + b], [b], b) for a, b in zip(names, ODD_NAMES, strict=False)]
    ports = [
        helper.make_tensor_value_info(name, TensorProto.FLOAT, ["a b", None, "2*n", 9]) for name in names
    ]
    weights = [numpy_helper.from_array(floats(9), "w " + name) for name in ODD_NAMES]
    require_round_trip(baton, helper.make_model(helper.make_graph(nodes, "", ports[:1], ports[-2:], weights)))


def test_every_way_to_store_a_tensor(baton):
    tensors = [
        helper.make_tensor(f"listed {kind} {count}", kind, [count], np.arange(count) % 2)
        for kind in (*range(1, 8), *range(9, 14), TensorProto.BFLOAT16)
        for count in (0, 3, 100)
    ]
    tensors += [
        helper.make_tensor("negative", TensorProto.INT8, [2], [-128, -1]),
        helper.make_tensor("texts", TensorProto.STRING, [2], [b"a", b"\xff\x00"]),
        helper.make_tensor("nibbles", TensorProto.INT4, [3], [-8, 7, 1]),
        helper.make_tensor("complex", TensorProto.COMPLEX64, [1], [1 + 2j]),
        numpy_helper.from_array(np.ones(5, ml_dtypes.float8_e4m3fn), "eighths"),
        numpy_helper.from_array(
            np.uint32([0x7FC01234, 0x80000000, 1, 0xFF800000]).view("float32"), "odd bits"
        ),
        numpy_helper.from_array(np.float32([-0.0, 1e-45, np.inf, 3.4028235e38]), "extremes"),
        numpy_helper.from_array(np.uint64(2**64 - 1), "greatest"),
        numpy_helper.from_array(np.int64([[-(2**63)], [2**63 - 1]]), "__metadata__"),
    ]
    sparse = helper.make_sparse_tensor(
        numpy_helper.from_array(np.float32([1, 2]), "sparse"),
        numpy_helper.from_array(np.int64([1, 70])),
        [9, 9],
    )
    model = model_of("g (float[1] x) => (float[1] y) { y = Relu (x) }")
    model.graph.initializer.extend(tensors)
    model.graph.sparse_initializer.append(sparse)
    model.graph.node.extend(helper.make_node("Constant", [], [f"c {t.name}"], value=t) for t in tensors)
    model.graph.node.append(helper.make_node("Constant", [], ["c sparse"], sparse_value=sparse))
    require_round_trip(baton, model)


def test_a_vendors_node_with_every_kind_of_attribute(baton):
    inner = model_of("g (float[2] a) => (float[2] b) { b = Add (a, x) }").graph
    attributes = {"f": 1.0, "i": -3, "s": b"\xfe", "fs": [1.0, 2.0], "is": [1], "ss": ["a", ""], "g": inner}
    attributes |= {"outputs": 5, "node": "n", "odd name": 1, "t": numpy_helper.from_array(floats(40, 40))}
    attributes |= {"gs": [inner], "type": helper.make_tensor_type_proto(TensorProto.FLOAT, [1])}
    model = model_of("g (float[2] x) => (float[2] y, float[2] z) { }")
    node = helper.make_node("Mystery", ["x", "", "x"], ["y", ""], domain="local")
    node.attribute.extend(helper.make_attribute(name, value) for name, value in attributes.items())
    node.attribute.append(helper.make_attribute("none", [], attr_type=onnx.AttributeProto.FLOATS))
    model.graph.node.extend([node, helper.make_node("a.b c", ["y"], ["z"], domain="local", overload="2")])
    require_round_trip(baton, model)


def test_functions_graphs_and_unsorted_nodes(baton):
    model = model_of(
        """
        g (float[N, 2] x, bool c) => (float[N, 2] y, float[3] z) {
          y = If (c) <
            else_branch = no () => (float[N, 2] e) <float[2] w = {1, 2}> { e = Mul (a, w) },
            then_branch = yes () => (float[N, 2] t) <float[2] w = {3, 4}> { t = Add (a, w) }
          >
          a = local.Scale <by = 2.0> (x)
          z = local.Scale (three)
        }
        <domain: "local", opset_import: ["" : 21]>
        Scale <by: float = 5.0> (v) => (u) {
          factor = Constant <value_float: float = @by> ()
          u = Mul (v, factor)
        }
        """,
        three=floats(3),
    )
    text = require_round_trip(baton, model)
    assert text.index("let %a =") < text.index("let %y =")


def test_old_files_keep_their_weights_among_their_inputs(baton):
    model = model_of(
        "g (float[2, 2] w, float[2, 2] x) => (float[2, 2] y) { y = MatMul (x, w) }", 8, w=floats(2, 2)
    )
    model.ir_version = 3
    require_round_trip(baton, model)


def test_the_module_path_of_pytorchs_exporter_is_shown(baton):
    model = network()
    scopes = "['', 'encoder', 'encoder.layers.0', 'conv2d']"
    helper.set_metadata_props(model.graph.node[0], {"pkg.torch.onnx.name_scopes": scopes})
    assert "/* span=encoder.layers.0/first */" in require_round_trip(baton, model)


def save_externally(model, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    onnx.save(model, path, save_as_external_data=True, location="weights.bin", size_threshold=100)


def test_external_tensors_stay_external_and_replace_no_strangers_file(baton):
    model = network()
    weight = model.graph.initializer[0].raw_data
    save_externally(model, baton.folder / "model.onnx")
    for _ in range(2):
        baton("export", "model.onnx", "-o", "copy.onnx")
    assert (baton.folder / "copy.onnx.data").read_bytes() == weight
    assert without_value_info(onnx.load(baton.folder / "copy.onnx")) == onnx.load(baton.folder / "model.onnx")
    baton.write("other.onnx.data", "someone's")
    assert "belongs to no model" in baton("export", "model.onnx", "-o", "other.onnx", expect=2).stderr
    assert not (baton.folder / "other.onnx").exists()
    assert "reads" in baton("export", "model.onnx", "-o", "model.onnx", expect=2).stderr


@pytest.mark.parametrize("data_is_a_blob", [True, False])
def test_links_are_followed_only_within_a_hugging_face_cache(baton, data_is_a_blob):
    blobs, snapshot = baton.folder / "repository/blobs", baton.folder / "repository/snapshots/1a2b/onnx"
    save_externally(network(), blobs / "0f")
    data = (blobs / "weights.bin").rename((blobs if data_is_a_blob else baton.folder) / "9c")
    snapshot.mkdir(parents=True)
    (snapshot / "model.onnx").symlink_to("../../../blobs/0f")
    (snapshot / "weights.bin").symlink_to(data)
    done = baton("check", snapshot / "model.onnx", expect=0 if data_is_a_blob else 2)
    assert data_is_a_blob or "outside the model's folder" in done.stderr
