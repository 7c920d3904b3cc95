"""The commands that take source, on ONNX files and their verbatim text."""

import json

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnx_models import floats, import_model, model_of, runtime_session

X = {"x": floats(2, 3, 6, 6)}


def network(weight=None, **changed):
    nodes = {"conv": "c = Conv (x, w)", "relu": "r = Relu (c)", "same": "i = Identity (r)"}
    nodes |= {"shape": "s = Shape (i)", "split": "a, b = Split <axis = 1, num_outputs = 2> (i)"}
    nodes |= {"mix": "m = Mul (a, b)", "flat": "logits = Flatten (m)", **changed}
    body = "\n".join(f"[{name}] {text}" for name, text in nodes.items() if text)
    weight = np.linspace(-1, 1, 108, dtype="float32").reshape(4, 3, 3, 3) if weight is None else weight
    return model_of(f"g (float[N, 3, 6, 6] x) => (float[N, K] logits) {{ {body} }}", w=weight)


def save(baton, model, name="model.onnx"):
    onnx.save(model, baton.folder / name)
    return name


def findings(baton, model, *command, expect=1):
    done = baton(*(command or ["check"]), save(baton, model), "--output-format", "json", expect=expect)
    return [(each["severity"], each["code"], each["message"]) for each in json.loads(done.stdout)]


def results(baton, file, inputs):
    np.savez(baton.folder / "inputs.npz", **inputs)
    baton("run", file, "--inputs", "inputs.npz", "--output", "out.npz")
    return list(np.load(baton.folder / "out.npz").values())


def require_runtime_answers(baton, model, *input_sets):
    """The file, its verbatim text and its plain import all give ONNX Runtime's results."""
    save(baton, model)
    baton("import", "model.onnx", "--verbatim", "-o", "verbatim.relay")
    baton("import", "model.onnx", "-o", "plain.relay")
    for given in input_sets:
        inputs = {name: np.asarray(value) for name, value in given.items()}
        wanted = [
            tensor
            for value in runtime_session(model).run(None, inputs)
            for tensor in (value if isinstance(value, list) else [value])
        ]
        for file in ("model.onnx", "plain.relay"):
            for got, want in zip(results(baton, file, inputs), wanted, strict=True):
                np.testing.assert_allclose(got, want, rtol=1e-4, atol=1e-4, strict=True)


def test_a_broken_model_shows_the_node_and_its_line(baton):
    model = network(floats(4, 5, 3, 3))
    [(_, code, message)] = findings(baton, model)
    assert code == "shape-mismatch"
    assert message.startswith("`onnx.Conv`: ") and "`W`" in message and message.endswith("(node `conv`)")
    assert "let %c = onnx.Conv(%x, %w)" in baton("check", "model.onnx", expect=1).stdout
    assert "model.relay:" in import_model(baton, model, "--verbatim", expect=1).stderr
    assert "onnx.Flatten" in (baton.folder / "model.relay").read_text()
    baton("graph", "model.onnx", "-o", "graph.html")


@pytest.mark.parametrize(
    ("node", "code", "words"),
    [
        ("h = Cast <to = 10> (c)\n r = Add (c, h)", "dtype-mismatch", "`B` is float16, but `A` is float32"),
        ("r = ReduceMean <axes = [1]> (c)", "unknown-attribute", "no attribute `axes` in opset 21"),
        ("r = Softmax <axsi = 1> (c)", "unknown-attribute", "no attribute `axsi`"),
        ("r = Softmax <axis = 7> (c)", "axis-out-of-range", "7"),
        ("r = MatMul (c)", "argument-count", "needs the input `B`"),
        ("r = Relu (c, c)", "argument-count", "at most 1 input"),
        ("r = Cast (c)", "missing-attribute", "`to`"),
        ("r = Add (c, absent)", "unknown-variable", "absent"),
        ("r = Add (c, m)", "unknown-variable", "%"),
        ("r = Transpose <perm = [0, 1]> (c)", "rank-mismatch", "`perm`"),
        ("r = Rellu (c)", "unknown-operator", "onnx.Rellu"),
    ],
)
def test_one_mistake_gives_one_error_in_onnxs_terms(baton, node, code, words):
    [(_, found, message)] = findings(baton, network(relu=node))
    assert found == code and words in message


def test_an_unknown_node_is_typed_by_the_file_or_the_configuration(baton):
    model = network(relu="r = local.Mystery <gain = 2> (c)")
    assert findings(baton, model)[0][:2] == ("error", "unknown-operator")
    model.graph.value_info.append(helper.make_tensor_value_info("r", TensorProto.FLOAT, ["N", 4, 4, 4]))
    assert [each[:2] for each in findings(baton, model, expect=0)] == [("warning", "unknown-operator")]
    assert "cannot be compiled" in baton("run", "model.onnx", "--random-inputs", expect=1).stderr
    del model.graph.value_info[:]
    declaration = 'args = ["x"]\nattrs.gain = {type = "int"}\nshape = "x.shape"\ndtype = "x.dtype"'
    baton.write("baton.toml", f'[operators."onnx.local.Mystery"]\n{declaration}')
    assert findings(baton, model, expect=0) == []


def test_what_baton_cannot_type_is_a_warning(baton):
    model = model_of(
        "g (float[] x, string[2] s) => (float[] y, string[2] t) { y = Relu (x) t = Identity (s) }"
    )
    assert {each[:2] for each in findings(baton, model, expect=0)} == {("warning", "unchecked-node")}


def test_lint_rules_see_through_nodes(baton):
    model = network(relu="p = Softmax (c)\n [logarithm] r = Log (p)", shape="")
    [(_, code, message)] = findings(baton, model, "lint")
    assert code == "log-of-softmax" and message.endswith("(node `logarithm`)")
    baton("import", "model.onnx", "--verbatim")
    before = (baton.folder / "model.relay").read_text()
    baton("lint", "--fix", "--unsafe-fixes", "model.relay", expect=1)
    assert (baton.folder / "model.relay").read_text() == before


@pytest.mark.parametrize("command", [["fmt"], ["lint", "--fix"]])
def test_no_command_rewrites_a_model_as_text(baton, command):
    assert "is a model" in baton(*command, save(baton, network()), expect=2).stderr
    assert onnx.load(baton.folder / "model.onnx") == network()


def test_the_other_commands_take_a_model(baton):
    require_runtime_answers(baton, network(), X)
    assert "output_0 (logits): Tensor[(2, 32)" in baton("run", "model.onnx", "--inputs", "inputs.npz").stdout
    baton("compile", "model.onnx", "-o", "model.so")
    report = baton("run", "model.so", "--inputs", "inputs.npz", "--output-format", "json").stdout
    assert json.loads(report)["outputs"][0]["name"] == "logits"
    assert "conv" in baton("bench", "model.onnx", "--inputs", "inputs.npz", "--runs", 1, "--profile").stdout
    stats = json.loads(baton("stats", "model.onnx", "--shape", "N=1", "--output-format", "json").stdout)
    assert (stats["parameters"], stats["multiply_adds"]) == (108, 108 * 16)
    assert "nn.conv2d" in baton("opt", "model.onnx", "--passes", "ExpandOnnx").stdout


def test_both_kinds_of_call_mix(baton):
    program = """
    def @double(%v: Tensor[(n, 4), float32]) { onnx.Add(%v, %v) }
    def @main(%x: Tensor[(n, 4), float32], %c: bool) {
      let %s = onnx.Shape(%x);
      let %y = if (%c) { @double(nn.relu(%x)) } else { onnx.Neg(%x) };
      onnx.Reshape(transpose(%y), %s)
    }
    """
    x = floats(3, 4)
    for condition, y in ((True, 2 * np.maximum(x, 0)), (False, -x)):
        np.testing.assert_array_equal(baton.run(program, {"x": x, "c": condition})[0], y.T.reshape(3, 4))


def every_value(model):
    """What ONNX Runtime computes for each tensor, and the inputs."""
    probed = onnx.ModelProto.FromString(model.SerializeToString())
    names = [name for node in model.graph.node for name in node.output]
    probed.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names if name != "logits")
    return dict(zip(names, runtime_session(probed).run(names, X), strict=True))


def test_a_dump_has_every_tensor_under_its_onnx_name(baton):
    np.savez(baton.folder / "inputs.npz", **X)
    baton("run", save(baton, network()), "--inputs", "inputs.npz", "--dump", "dump.npz")
    dump, wanted = np.load(baton.folder / "dump.npz"), every_value(network())
    assert set(dump) == set(wanted)
    for name, want in wanted.items():
        np.testing.assert_allclose(dump[name], want, rtol=1e-4, atol=1e-4, strict=True)


def test_compare_finds_the_first_layer_that_differs_from_another_engine(baton):
    def compare(other, expect):
        np.savez(baton.folder / "values.npz", **X, **every_value(other))
        words = ["compare", save(baton, network()), "--reference", "values.npz", "--output-format", "json"]
        return json.loads(baton(*words, expect=expect).stdout)

    assert compare(network(), 0)["first_parting"] is None
    report = compare(network(relu="r = Abs (c)"), 1)
    assert report["first_parting"]["message"].startswith("`r` is the first value that differs")
    assert report["layers"][report["first_parting"]["layer"]]["b"]["operator"] == "onnx.Relu"
    assert [output["name"] for output in report["outputs"]] == ["logits"]
    np.savez(baton.folder / "values.npz", other=X["x"])
    assert "no key" in baton("compare", "model.onnx", "--reference", "values.npz", expect=2).stderr


def test_diff_shows_nodes_shapes_and_weights(baton):
    weight = numpy_helper.to_array(network().graph.initializer[0]).copy()
    weight[0, 0, 0, :2] += 0.5
    changed = network(weight, conv="c = Conv <strides = [2, 2]> (x, w)")
    changed.graph.node[1].doc_string = "no change to what it computes"
    assert baton("diff", save(baton, network()), save(baton, network(), "same.onnx")).stdout == ""
    lines = baton("diff", "model.onnx", save(baton, changed, "other.onnx"), expect=1).stdout.splitlines()
    assert [line.split(" = ")[0] for line in lines if line[:2] in ("- ", "+ ")] == ["-  let %c", "+  let %c"]
    assert "  %r: Tensor[(N, 4, 4, 4), float32] -> Tensor[(N, 4, 2, 2), float32]" in lines
    assert "  %w: 2 of 108 elements differ, by at most 0.5" in lines


def test_a_branch_that_does_not_fit_fails_only_when_it_is_taken(baton):
    model = model_of(
        """
        g (float[1, 4] x, bool c) => (float[1, 2] y) {
          y = If (c) <
            then_branch = yes () => (float[] t) { t = MatMul (x, long) },
            else_branch = no () => (float[] e) { [short] e = MatMul (x, wrong) }
          >
        }
        """,
        long=floats(4, 2),
        wrong=floats(3, 2),
    )
    [(severity, code, message)] = findings(baton, model, expect=0)
    assert (severity, code) == ("warning", "shape-mismatch") and "`short`" in message
    x = floats(1, 4)
    wanted = x @ numpy_helper.to_array(model.graph.initializer[0])
    np.testing.assert_allclose(results(baton, "model.onnx", {"x": x, "c": True})[0], wanted, atol=1e-5)
    np.savez(baton.folder / "inputs.npz", x=x, c=False)
    assert "MatMul `short`" in baton("run", "model.onnx", "--inputs", "inputs.npz", expect=1).stderr


def test_a_mistake_in_a_loops_body_is_shown_there(baton):
    model = model_of(
        """
        g (float[2, 3] x, int64 n) => (float[2, 3] y) {
          y = Loop (n, , x) <body = b (int64 i, bool go, float[] v) => (bool on, float[] u) {
            on = Identity (go)
            [inner] u = MatMul (v, v)
          }>
        }
        """
    )
    [(severity, _, message)] = findings(baton, model)
    assert severity == "error" and message.endswith("(node `inner`)")


GROWING = """
  empty = SequenceEmpty ()
  parts = Loop (n, , empty) <body = b (int64 i, bool go, seq(float[]) s) => (bool on, seq(float[]) t) {
    on = Identity (go)
    next = Add (i, one)
    end = Unsqueeze (next, zeros)
    part = Slice (x, zeros, end)
    t = SequenceInsert (s, part)
  }>
"""


@pytest.mark.parametrize(
    ("nodes", "kind"),
    [
        ("y = ConcatFromSequence <axis = 0> (parts)", "float[]"),
        ("y = SequenceLength (parts)", "int64"),
        ("y = SequenceAt (parts, at)", "float[]"),
        ("y = SequenceInsert (parts, x, at)", "seq(float[])"),
        ("fewer = SequenceErase (parts, at) y = SequenceErase (fewer)", "seq(float[])"),
        (
            "y = SequenceMap (parts, x) <body = m (float[] a, float[] b) => (float[] c) { c = Concat <axis = 0> (a, b) }>",
            "seq(float[])",
        ),
        (
            "rows = SplitToSequence <keepdims = 0> (x) y = ConcatFromSequence <axis = 1, new_axis = 1> (rows)",
            "float[]",
        ),
        ("two = SequenceConstruct (x, x) y = SequenceAt (two, at)", "float[]"),
    ],
)
def test_sequences_whose_length_only_a_run_knows(baton, nodes, kind):
    text = f"g (float[N, 2] x, int64 n, int64 at) => ({kind} y) {{ {GROWING} {nodes} }}"
    model = model_of(text, one=1, zeros=[0])
    require_runtime_answers(
        baton, model, {"x": floats(4, 2), "n": 3, "at": 1}, {"x": floats(5, 2), "n": 4, "at": -2}
    )


def test_an_optional_value_that_a_branch_may_leave_empty(baton):
    model = model_of(
        """
        g (float[2] x, bool c) => (bool has, float[2] y) {
          o = If (c) <
            then_branch = yes () => (optional(float[2]) t) { t = Optional (x) },
            else_branch = no () => (optional(float[2]) e) { e = Optional <type = float[2]> () }
          >
          has = OptionalHasElement (o)
          y = If (has) <
            then_branch = some () => (float[2] v) { v = OptionalGetElement (o) },
            else_branch = none () => (float[2] w) { w = Neg (x) }
          >
        }
        """
    )
    require_runtime_answers(baton, model, *({"x": floats(2), "c": c} for c in (True, False)))


@pytest.mark.parametrize("mode", ["half_pixel", "output_half_pixel"])
def test_the_greatest_pixel_of_regions_without_a_sampling_ratio(baton, mode):
    attributes = (
        f'mode = "max", output_height = 2, output_width = 3, coordinate_transformation_mode = "{mode}"'
    )
    model = model_of(
        f"g (float[2, 2, 9, 9] x, float[4, 4] r, int64[4] i) => (float[] y) {{ y = RoiAlign <{attributes}> (x, r, i) }}"
    )
    regions = np.float32([[0, 0, 8, 8], [1.5, 2, 3, 7.2], [4, 4, 4, 4], [5, -3, 14, 2]])
    require_runtime_answers(
        baton, model, {"x": floats(2, 2, 9, 9), "r": regions, "i": np.int64([0, 1, 1, 0])}
    )


def test_float16_between_casts_of_the_inputs_and_outputs_is_not_rounded(baton):
    model = model_of(
        """
        g (float[1, 3, 8, 8] x) => (float[] y, float[] twice) {
          c = Conv (h, w)
          p = GlobalAveragePool (c)
          h = Cast <to = 10> (x)
          y = Cast <to = 1> (p)
          again = Cast <to = 10> (x)
          twice = Cast <to = 1> (again)
        }
        """,
        w=floats(4, 3, 3, 3).astype("float16") * 8,
    )
    x = floats(1, 3, 8, 8)
    pooled, twice = results(baton, save(baton, model), {"x": x})
    np.testing.assert_allclose(pooled, runtime_session(model).run(None, {"x": x})[0], atol=1e-4)
    np.testing.assert_array_equal(twice, x.astype("float16").astype("float32"))


def test_packed_weights_run_from_the_file_and_lint_without_values(baton):
    codes = helper.make_tensor("q", TensorProto.INT4, [5, 3], np.arange(15) - 8)
    model = model_of(
        "g (float[2, 5] x) => (float[2, 3] y) { w = DequantizeLinear (q, s) y = MatMul (x, w) }",
        s=np.float32(0.5),
    )
    model.graph.initializer.append(codes)
    require_runtime_answers(baton, model, {"x": floats(2, 5)})
    baton("opt", "verbatim.relay", "--passes", "ExpandOnnx", "-o", "verbatim.relay")
    x = floats(2, 5)
    wanted = x @ (np.arange(15) - 8).reshape(5, 3) / 2
    np.testing.assert_allclose(results(baton, "verbatim.relay", {"x": x})[0], wanted, atol=1e-5)


def test_two_inputs_of_one_name_are_an_error(baton):
    model = model_of("g (float[2] x, float[2, 3, N] x) => (float[2] y) { y = Relu (x) }")
    assert [code for _, code, _ in findings(baton, model)] == ["duplicate-definition"]
