"""`export --shape`: other input sizes for a model that has the old ones built in."""

import numpy as np
import onnx
import pytest
from onnx_models import RANDOM, exported, floats, model_of, run_exported, runtime_session

# Each takes one sample as `x`, with its batch on the first axis.
MODELS = {
    "flattening": lambda: model_of(
        """g (float[1, 3, 4, 4] x) => (float[1, 5] y) {
          c = Conv (x, w)  f = Reshape (c, rows)  y = MatMul (f, m) }""",
        w=floats(2, 3, 3, 3),
        rows=[1, -1],
        m=floats(8, 5),
    ),
    "attention with the batch merged into the heads": lambda: model_of(
        """g (float[1, 6, 8] x) => (float[1, 6, 8] y) {
          s = Transpose <perm = [1, 0, 2]> (x)  h = Reshape (s, heads)
          q = Transpose <perm = [1, 0, 2]> (h)  k = Transpose <perm = [1, 2, 0]> (h)
          a = MatMul (q, k)  p = Softmax (a)  o = MatMul (p, q)
          t = Transpose <perm = [1, 0, 2]> (o)  r = Reshape (t, rows)  d = MatMul (r, m)
          b = Reshape (d, back)  y = Transpose <perm = [1, 0, 2]> (b) }""",
        heads=[6, 2, 4],
        rows=[6, 8],
        back=[6, 1, 8],
        m=floats(8, 8),
    ),
    "windows": lambda: model_of(
        """g (float[1, 8, 4] x) => (float[1, 8, 4] y) {
          q = Reshape (x, windows)  k = Transpose <perm = [0, 1, 3, 2]> (q)
          a = MatMul (q, k)  o = MatMul (a, q)  y = Reshape (o, back) }""",
        windows=[2, 2, 2, 4],
        back=[1, 8, 4],
    ),
    "a class token": lambda: model_of(
        """g (float[1, 4, 3] x) => (float[1, 5, 3] y) {
          t = Expand (token, one)  y = Concat <axis = 1> (t, x) }""",
        token=floats(1, 1, 3),
        one=[1, 1, 3],
    ),
    "a resize to a size": lambda: model_of(
        'g (float[1, 2, 3, 3] x) => (float[1, 2, 7, 7] y) { y = Resize <mode = "linear"> (x, , , size) }',
        size=[1, 2, 7, 7],
    ),
    "a mask read by coordinates": lambda: model_of(
        "g (float[1, 4] x) => (float[1, 1, 4] y) { y = GatherND (x, at) }",
        at=[[[[0, 3], [0, 2], [0, 1], [0, 0]]]],
    ),
    "a mask read by flat positions": lambda: model_of(
        "g (float[1, 4] x) => (float[1, 3] y) { f = Reshape (x, flat)  y = Gather (f, at) }",
        flat=[4],
        at=[[3, -2, 0]],
    ),
    "an initial state": lambda: model_of(
        """g (float[1, 7, 3] x) => (float[1, 2] y) {
          s = Transpose <perm = [1, 0, 2]> (x)
          all, last = LSTM <hidden_size = 2> (s, w, r, , , h, h)  y = Reshape (last, rows) }""",
        w=floats(1, 8, 3),
        r=floats(1, 8, 2),
        h=floats(1, 1, 2),
        rows=[1, 2],
    ),
}


def shape_of(port):
    return [dim.dim_param or dim.dim_value for dim in port.type.tensor_type.shape.dim]


@pytest.mark.parametrize("as_text", [False, True], ids=["model", "imported"])
@pytest.mark.parametrize("name", MODELS)
def test_each_sample_of_a_batch_gives_what_it_gave_alone(baton, name, as_text):
    model = MODELS[name]()
    onnx.save(model, baton.folder / "model.onnx")
    if as_text:
        baton("import", "model.onnx")
    rest = shape_of(model.graph.input[0])[1:]
    x = floats(3, *rest)
    wanted = np.concatenate([runtime_session(model).run(None, {"x": sample[None]})[0] for sample in x])
    for batch in (3, "batch"):
        shape = "x=" + ",".join(map(str, [batch, *rest]))
        (got,) = run_exported(baton, "model.relay" if as_text else "model.onnx", {"x": x}, "--shape", shape)
        np.testing.assert_allclose(got, wanted, rtol=1e-4, atol=1e-4)
        assert shape_of(onnx.load(baton.folder / "exported.onnx").graph.output[0])[0] == batch


def test_a_long_recurrence_takes_its_batch_on_the_second_axis(baton):
    text = "g (float[40, 1, 3] x) => (float[40, 1, 1, 2] y) { y = RNN <hidden_size = 2> (x, w, r) }"
    model = model_of(text, w=floats(1, 2, 3), r=floats(1, 2, 2))
    onnx.save(model, baton.folder / "model.onnx")
    assert shape_of(exported(baton, "model.onnx", "--shape", "x=40,n,3").graph.output[0]) == [40, 1, "n", 2]


@pytest.mark.parametrize(
    "node",
    [
        "y = ReduceMean (x, first)",
        "y = Softmax <axis = 0> (x)",
        "y = CumSum (x, zero)",
        "y = Gather (x, zero)",
        "t = Transpose (x)  y = MatMul (t, x)",
    ],
)
def test_a_node_that_mixes_the_samples_is_refused(baton, node):
    head, _, last = node.rpartition("y = ")
    model = model_of(f"g (float[1, 4] x) => (float y) {{ {head} [culprit] y = {last} }}", first=[0], zero=0)
    model.graph.output[0].type.tensor_type.ClearField("shape")
    onnx.save(model, baton.folder / "model.onnx")
    done = baton("export", "model.onnx", "--shape", "x=2,4", "-o", "out.onnx", expect=1)
    assert "may not stay independent" in done.stderr and "(node `culprit`)" in done.stderr
    assert not (baton.folder / "out.onnx").exists()


def decoder(height, width):
    return model_of(
        f"""g (float[1, 3, {height}, {width}] x) => (float[1, 3, n] y) {{
          p = MaxPool <kernel_shape = [2, 2], strides = [2, 2]> (x)  u = Resize (p, , , size)
          s = Add (u, x)  y = Reshape (s, rows) }}""",
        size=[1, 3, height, width],
        rows=[1, 3, height * width],
    )


@pytest.mark.parametrize("extents", ["1,3,12,10", "batch,3,height,width", "1,3,?,-1"])
def test_an_image_size_reaches_resizes_and_reshapes(baton, extents):
    onnx.save(decoder(8, 8), baton.folder / "model.onnx")
    inputs = {"x": floats(1, 3, 12, 10)}
    (got,) = run_exported(baton, "model.onnx", inputs, "--shape", f"x={extents}")
    np.testing.assert_array_equal(got, runtime_session(decoder(12, 10)).run(None, inputs)[0])


def test_a_weight_that_fixes_the_size_is_named(baton):
    onnx.save(MODELS["flattening"](), baton.folder / "model.onnx")
    for extents in ("6,6", "height,width"):
        done = baton("export", "model.onnx", "--shape", f"x=1,3,{extents}", "-o", "out.onnx", expect=1)
        assert "at the new sizes, `onnx.MatMul`" in done.stderr


def test_a_partitioned_dump_stays_partitioned(baton):
    baton.write(
        "dump.relay",
        """
def @main(%x: Tensor[(1, 2, 3), int32]) { negative(@part(%x)) }
def @part(%a: Tensor[(1, 2, 3), int32], Compiler="vendor", Primitive=1, global_symbol="part") {
  reshape(%a, newshape=[1, 6])
}
""",
    )
    baton("export", "dump.relay", "--shape", "x=4,2,3", "-o", "four.relay")
    text, x = (baton.folder / "four.relay").read_text(), RANDOM.integers(0, 9, (4, 2, 3), "int32")
    assert 'Compiler="vendor"' in text
    np.testing.assert_array_equal(baton.run(text, {"x": x})[0], -x.reshape(4, 6))


def test_an_initial_state_for_another_batch_is_an_error(baton):
    text = "g (float[4, 3, 2] x) => (float[4, 1, 3, 2] y) { y = RNN <hidden_size = 2> (x, w, w, , , h) }"
    onnx.save(model_of(text, w=floats(1, 2, 2), h=floats(1, 1, 2)), baton.folder / "model.onnx")
    done = baton("check", "model.onnx", expect=1)
    assert "the initial state is for a batch of 1" in done.stdout + done.stderr
