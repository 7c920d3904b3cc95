"""Relay's language as ONNX. Its operators are exported by their value tests, through `Calls.check`."""

import numpy as np
import pytest
from onnx_models import RANDOM, exported, floats, run_exported, runtime_session

X = "%x: Tensor[(n, 3), float32]"
PROGRAMS = {
    "branch": f"def @main({X}) {{ if (sum(%x) > 0f) {{ exp(%x) }} else {{ -%x }} }}",
    "loop": f"""
def @halve({X}, %rounds: int32) -> (Tensor[(n, 3), float32], int32) {{
  if (max(abs(%x)) < 0.01f) {{ (%x, %rounds) }} else {{ @halve(%x * 0.5f, %rounds + 1) }}
}}
def @main({X}) {{ @halve(%x, 0) }}""",
    "closure and reference": f"""
def @main({X}) {{
  let %total = ref(%x);
  let %add = fn (%y) {{ ref_write(%total, ref_read(%total) + %y) }};
  let %a = %add(%x * 2f);
  let %b = %add(tanh(%x));
  ref_read(%total)
}}""",
    "list": f"def @main({X}) {{ @foldl(fn (%a, %b) {{ %a * %b }}, %x, Cons(exp(%x), Cons(%x, Nil))) }}",
    "nested results": f"def @main({X}) {{ (%x, (argmax(%x, axis=[1]), shape_of(%x))) }}",
    "both kinds of operator": f"def @main({X}) {{ nn.relu(onnx.Softmax(%x * 0.5f, axis=-1)) }}",
    "dequantised and reshaped": f"""
def @main({X}) {{ erf(reshape(qnn.dequantize(cast(%x, dtype="int8"), 0.5f, 1), newshape=[-1])) }}""",
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_model_gives_what_the_program_does(baton, name):
    x = floats(4, 3)
    for inputs in ({"x": x}, {"x": -x[:3]}):
        wanted = baton.run(PROGRAMS[name], inputs)
        for got, want in zip(run_exported(baton, "program.relay", inputs), wanted, strict=True):
            np.testing.assert_allclose(got, want, rtol=1e-5, atol=1e-6, strict=True)


def test_random_numbers_differ_between_calls_and_runs(baton):
    draw = "random.uniform_like(%x, random.seed())"
    baton.write("p.relay", f"def @main({X}) {{ let %a = {draw}; let %b = {draw}; (%a, %b) }}")
    session = runtime_session(exported(baton, "p.relay"), optimises=True)
    draws = [value for _ in range(2) for value in session.run(None, {"x": floats(1000, 3)})]
    assert len({value.tobytes() for value in draws}) == 4
    assert np.mean(draws) == pytest.approx(0.5, abs=0.03)


def test_a_zero_point_of_the_run_keeps_the_integer_product(baton):
    program = """
def @main(%x: Tensor[(2, 4), uint8], %w: Tensor[(3, 4), int8], %zero: uint8) {
  qnn.dense(%x, %w, cast(%zero, dtype="int32"), 0, 1f, 1f, units=3, out_dtype="int32")
}"""
    inputs = {"x": RANDOM.integers(0, 99, (2, 4), "uint8"), "w": RANDOM.integers(-9, 9, (3, 4), "int8")}
    inputs["zero"] = np.array(200, "uint8")
    wanted = baton.run(program, inputs)
    model = exported(baton, "program.relay")
    assert model.graph.node[-1].op_type == "MatMulInteger"
    np.testing.assert_array_equal(runtime_session(model).run(None, inputs), wanted)


def test_a_models_extension_may_be_in_capitals(baton):
    baton.write("p.relay", f"def @main({X}) {{ exp(%x) }}")
    baton("export", "p.relay", "-o", "MODEL.ONNX")
    assert exported(baton, "MODEL.ONNX").graph.node[0].op_type == "Exp"


def test_a_layer_becomes_one_node_with_its_weights_and_name(baton):
    baton.write(
        "p.relay",
        """
def @main(%x: Tensor[(1, 3, 8, 8), float32], %w: Tensor[(4, 3, 3, 3), float32], %b: Tensor[(4), float32]) {
  %0 = nn.conv2d(%x, %w) /* span=stem:0:0 */;
  %1 = nn.bias_add(%0, %b) /* span=stem:0:0 */;
  nn.relu(%1) /* span=active:0:0 */
}""",
    )
    np.savez(baton.folder / "weights.npz", w=floats(4, 3, 3, 3), b=floats(4))
    graph = exported(baton, "p.relay", "--params", "weights.npz").graph
    assert [(node.name, node.op_type) for node in graph.node] == [("stem", "Conv"), ("active", "Relu")]
    assert [port.name for port in graph.input] == ["x"]
    assert [tensor.name for tensor in graph.initializer] == ["w", "b"]


@pytest.mark.parametrize(
    ("program", "line", "message"),
    [
        (
            "def @f(%n: int32) -> int32 {\n  if (%n < 2) { 1 } else { %n * @f(%n - 1) }\n}\n"
            "def @main(%n: int32) { @f(%n) }",
            2,
            "ONNX has no recursion",
        ),
        ("\ndef @main(%x: List[int32]) { @hd(%x) }", 2, "a model has only tensors"),
        (
            "def @main(%x: float32) {\n  vendor.op(%x) /* ty=float32 */\n}",
            2,
            "`vendor.op` has no computation",
        ),
    ],
)
def test_what_onnx_cannot_express_is_refused_at_its_line(baton, program, line, message):
    baton.write("p.relay", program)
    report = baton("export", "p.relay", "-o", "p.onnx", expect=1).stderr
    assert message in report and f"p.relay:{line}:" in report[report.index("error[cannot-export]") :]
    assert not (baton.folder / "p.onnx").exists()


def test_python_cuts_resizes_and_saves(baton):
    relay = pytest.importorskip("baton", reason="the Python package is not built")
    module = relay.parse(
        """
def @main(%x: Tensor[(1, 2, 3), float32], %w: Tensor[(4, 6), float32]) {
  let %features = nn.dense(reshape(%x, newshape=[1, 6]), %w);
  nn.softmax(%features)
}"""
    )
    x, w = floats(5, 2, 3), floats(4, 6)
    options = {"outputs": ["features"], "shape": {"x": ["batch", 2, 3]}}
    part, weights = relay.edit(module, {"w": w}, **options)
    np.testing.assert_allclose(relay.compile(part, params=weights)(x=x), x.reshape(5, 6) @ w.T, atol=1e-5)
    relay.export(module, baton.folder / "part.onnx", {"w": w}, opset=13, **options)
    np.testing.assert_allclose(
        run_exported(baton, "part.onnx", {"x": x})[0], x.reshape(5, 6) @ w.T, atol=1e-5
    )
