"""Imported models against ONNX Runtime."""

import numpy as np
import onnx
import pytest
from onnx_models import RANDOM, check_against_runtime, floats, import_model, model_of, run_imported
from onnxruntime import quantization

NETWORK = """
net (float[1, 3, 9, 9] image) => (float[1, 5] scores) {
  [stem] a = Conv <pads = [1, 1, 1, 1]> (image, w1, b1)
  r = Relu (a)
  ["/block/conv"] b = Conv <auto_pad = "SAME_LOWER", group = 2> (r, w2)
  s = Add (r, b)
  p = MaxPool <kernel_shape = [2, 2], strides = [2, 2], ceil_mode = 1> (s)
  g = GlobalAveragePool (p)
  f = Flatten (g)
  [head] scores = Gemm <transB = 1> (f, w3, b3)
}
"""


def network():
    return model_of(
        NETWORK, w1=floats(8, 3, 3, 3), b1=floats(8), w2=floats(8, 4, 2, 2), w3=floats(5, 8), b3=floats(5)
    )


def test_a_network_keeps_its_names_and_is_formatted(baton):
    text = check_against_runtime(baton, network(), {"image": floats(1, 3, 9, 9)})
    for expected in (
        "%image: Tensor[(1, 3, 9, 9), float32]",
        "%w1:",
        "let %stem = ",
        "let %block/conv = ",
        "let %head = ",
    ):
        assert expected in text
    assert "ty=" not in text
    assert "meta[" not in text
    baton("fmt", "--check", "model.relay")


@pytest.mark.parametrize("form", [quantization.QuantFormat.QDQ, quantization.QuantFormat.QOperator])
def test_quantised_networks_run_on_integers(baton, form):
    class Samples(quantization.CalibrationDataReader):
        def __init__(self):
            self.left = [{"image": floats(1, 3, 9, 9)} for _ in range(4)]

        def get_next(self):
            return self.left.pop() if self.left else None

    onnx.save(network(), baton.folder / "float.onnx")
    quantization.quantize_static(
        baton.folder / "float.onnx",
        baton.folder / "int8.onnx",
        Samples(),
        form,
        per_channel=True,
        reduce_range=True,
        activation_type=quantization.QuantType.QUInt8,
    )
    text = check_against_runtime(baton, onnx.load(baton.folder / "int8.onnx"), {"image": floats(1, 3, 9, 9)})
    assert text.count("qnn.conv2d") == 2
    assert "qnn.dense" in text


def test_quantising_sends_ties_to_even(baton):
    model = model_of(
        "g (float[6] x) => (int8[6] y) { y = QuantizeLinear (x, s, z) }", s=np.float32(2), z=np.int8(1)
    )
    check_against_runtime(baton, model, {"x": np.float32([1, 3, 5, -1, -5, 999])})


def test_shape_arithmetic_folds_beside_open_extents(baton):
    model = model_of(
        """
        g (float[batch, time, 8] x) => (float[batch, time, 8] y) {
          shape = Shape (x)
          front = Slice (shape, zero, two)
          split = Concat <axis = 0> (front, two, rest)
          heads = Reshape (x, split)
          q = Transpose <perm = [0, 2, 1, 3]> (heads)
          k = Transpose <perm = [0, 2, 3, 1]> (heads)
          scores = MatMul (q, k)
          weights = Softmax (scores)
          mixed = MatMul (weights, q)
          back = Transpose <perm = [0, 2, 1, 3]> (mixed)
          joined = Reshape (back, shape)
          y = MatMul (joined, w)
        }
        """,
        zero=[0],
        two=[2],
        rest=[-1],
        w=floats(8, 8),
    )
    text = check_against_runtime(baton, model, {"x": floats(2, 5, 8)}, {"x": floats(1, 1, 8)})
    assert "-> Tensor[(batch, time, 8), float32]" in text
    assert 'let %"(batch, time, 2, 4)" = stack(' in text
    assert "dyn." not in baton("compile", "model.relay", "--emit", "relay").stdout


def test_extents_that_only_the_run_knows(baton):
    model = model_of(
        """
        g (float[n, 3, h, w] x) => (float[] a, float[] b, float[] c, float[] d, float[] e, int64[] f, float[] p) {
          a = Conv <auto_pad = "SAME_UPPER", strides = [2, 2]> (x, k)
          b = Resize <mode = "linear"> (x, , scales)
          shape = Shape (x)
          height = Gather (shape, two)
          c = Slice (table, zero, height)
          d, e = Split <axis = 3, num_outputs = 2> (x)
          positive = Greater (x, half)
          f = NonZero (positive)
          p = AveragePool <kernel_shape = [2, 2], strides = [2, 2], pads = [1, 1, 1, 1], ceil_mode = 1> (x)
        }
        """,
        k=floats(4, 3, 3, 3),
        scales=np.float32([1, 1, 2, 1.5]),
        two=[2],
        zero=[0],
        table=floats(6, 2),
        half=np.float32(0.5),
    )
    check_against_runtime(baton, model, {"x": floats(2, 3, 5, 6)}, {"x": floats(1, 3, 8, 3)})


@pytest.mark.parametrize(
    ("op", "gates", "steps"), [("LSTM", 4, "time"), ("GRU", 3, "time"), ("GRU", 3, 5), ("RNN", 1, 5)]
)
def test_recurrent_layers(baton, op, gates, steps):
    extra = ", linear_before_reset = 1" if (op, steps) == ("GRU", "time") else ""
    model = model_of(
        f"""
        g (float[{steps}, 2, 3] x, int32[2] lengths) => (float[] y, float[] h) {{
          y, h = {op} <hidden_size = 4, direction = "bidirectional", clip = 2.0{extra}> (x, w, r, b, lengths, start)
        }}
        """,
        w=floats(2, 4 * gates, 3),
        r=floats(2, 4 * gates, 4),
        b=floats(2, 8 * gates),
        start=floats(2, 2, 4),
    )
    check_against_runtime(
        baton, model, *({"x": floats(5, 2, 3), "lengths": np.int32(lengths)} for lengths in ([5, 3], [0, 2]))
    )


def test_branches_may_differ_in_extent(baton):
    model = model_of(
        """
        g (bool c, float[4] x) => (float[] y) {
          shared = Exp (x)
          y = If (c) <
            then_branch = a () => (float[] t) { t = Concat <axis = 0> (shared, x) },
            else_branch = b () => (float[] e) { e = Mul (shared, w) }
          >
        }
        """,
        w=floats(4),
    )
    check_against_runtime(baton, model, {"c": True, "x": floats(4)}, {"c": False, "x": floats(4)})


def test_a_loop_grows_its_state_collects_and_stops_early(baton):
    model = model_of(
        """
        g (int64 most, bool go, float[2] x) => (float[] grown, float[] sums) {
          step = Abs (x)
          grown, sums = Loop (most, go, x) <
            body = b (int64 i, bool on, float[n] state) => (bool more, float[] next, float[] total) {
              next = Concat <axis = 0> (state, step)
              total = ReduceSum (next)
              more = Less (i, limit)
            }
          >
        }
        """,
        limit=np.int64(6),
    )
    check_against_runtime(baton, model, *({"most": most, "go": True, "x": floats(2)} for most in (1, 5, 100)))


def test_a_long_loop_and_a_loop_within_it(baton):
    model = model_of(
        """
        g (int64 count, int64 x) => (int64 y) {
          y = Loop (count, , x) <
            body = outer (int64 i, bool on, int64 total) => (bool more, int64 next) {
              more = Identity (on)
              next = Loop (three, , total) <
                body = inner (int64 j, bool inner_on, int64 sum) => (bool inner_more, int64 inner_next) {
                  inner_more = Identity (inner_on)
                  term = Mul (i, j)
                  inner_next = Add (sum, term)
                }
              >
            }
          >
        }
        """,
        three=np.int64(3),
    )
    check_against_runtime(baton, model, {"count": 30000, "x": 1}, {"count": 0, "x": 1}, tolerance=0)


def test_local_functions_take_attributes_and_defaults(baton):
    model = model_of(
        """
        g (float[3] x) => (float[3] a, float[3] b) {
          a = local.Twice <slope = 0.5> (x)
          b = local.Twice (x)
        }
        <domain: "local", opset_import: ["" : 21, "local" : 1]>
        Twice <slope: float = 0.25> (x) => (y) {
          once = local.Leak <amount: float = @slope> (x)
          y = local.Leak <amount: float = @slope> (once)
        }
        <domain: "local", opset_import: ["" : 21]>
        Leak <amount> (x) => (y) { y = LeakyRelu <alpha: float = @amount> (x) }
        """
    )
    check_against_runtime(baton, model, {"x": np.float32([-4, 0, 4])})


def test_old_opsets(baton):
    model = model_of(
        """
        g (float[1, 4, 3, 3] x) => (float[] a, float[] b, float[] c, float[] d, float[] e, float[] f, float[] h) {
          a = Softmax (x)
          b = Upsample <scales = [1.0, 1.0, 2.0, 3.0]> (x)
          c = Slice <starts = [-2], ends = [99], axes = [1]> (x)
          d = Pad <pads = [0, 0, 1, 0, 0, 0, 2, 1], mode = "reflect"> (x)
          e = Clip <min = -0.5> (x)
          f = LRN <size = 3> (x)
          h = ConvTranspose <group = 2, strides = [2, 2], output_padding = [1, 0]> (x, w)
        }
        """,
        opset=7,
        w=floats(4, 3, 2, 2),
    )
    check_against_runtime(baton, model, {"x": floats(1, 4, 3, 3)})


def test_float16(baton):
    model = model_of(
        """
        g (float16[2, 8] x) => (float16[2, 8] y) {
          a = MatMul (x, w)
          b = Gelu (a)
          y = LayerNormalization (b, scale)
        }
        """,
        w=floats(8, 8).astype("float16"),
        scale=floats(8).astype("float16"),
    )
    check_against_runtime(baton, model, {"x": floats(2, 8).astype("float16")}, tolerance=1e-2)


def test_four_bit_and_sparse_weights(baton):
    model = model_of(
        "g (float[3, 6] x) => (float[3, 6] y) { w = DequantizeLinear <block_size = 2> (q, s) y = Sum (x, w, few) }",
        s=floats(3, 3),
    )
    model.graph.initializer.append(
        onnx.helper.make_tensor("q", onnx.TensorProto.INT4, (3, 6), RANDOM.integers(-8, 8, 18))
    )
    values, places = (
        onnx.numpy_helper.from_array(floats(2), "few"),
        onnx.numpy_helper.from_array(np.int64([1, 17])),
    )
    model.graph.sparse_initializer.append(onnx.helper.make_sparse_tensor(values, places, (3, 6)))
    check_against_runtime(baton, model, {"x": floats(3, 6)})


def test_sequences_of_known_length(baton):
    model = model_of(
        """
        g (float[3, 2] x) => (float[] y, float[] z) {
          rows = SplitToSequence <keepdims = 0> (x)
          y = SequenceAt (rows, last)
          more = SequenceInsert (rows, y)
          z = ConcatFromSequence <axis = 1, new_axis = 1> (more)
        }
        """,
        last=np.int64(-2),
    )
    check_against_runtime(baton, model, {"x": floats(3, 2)})


@pytest.mark.parametrize(
    ("left", "right"), [((2, 3, 5, 20), (2, 3, 20, 7)), ((5, 20), (3, 20, 7)), ((2, 1, 5, 20), (3, 20, 7))]
)
def test_batches_of_integers_are_multiplied_as_integers(baton, left, right):
    model = model_of(
        f"""
        g (uint8{list(left)} a, int8{list(right)} b) => (int32[] y, float[] z) {{
          y = MatMulInteger (a, b, a_zero, b_zero)
          p = DequantizeLinear (a, scale, a_zero)
          q = DequantizeLinear (b, scale, b_zero)
          z = MatMul (p, q)
        }}
        """,
        a_zero=np.uint8(120),
        b_zero=np.int8(-3),
        scale=np.float32(0.01),
    )
    random = np.random.default_rng(0)
    inputs = {"a": random.integers(0, 256, left, "uint8"), "b": random.integers(-64, 64, right, "int8")}
    assert check_against_runtime(baton, model, inputs).count("qnn.batch_matmul(") == 2


@pytest.mark.parametrize("start", ["", "yes"])
def test_a_loop_honours_the_condition_of_its_body(baton, start):
    model = model_of(
        f"""
        g (int64 most, float x) => (float y, float[] all) {{
          y, all = Loop (most, {start}, x) <
            body = b (int64 i, bool on, float state) => (bool more, float next, float seen) {{
              next = Add (state, state)
              seen = Identity (next)
              more = Less (next, limit)
            }}
          >
        }}
        """,
        limit=np.float32(7),
        yes=True,
    )
    check_against_runtime(baton, model, *({"most": most, "x": np.float32(1)} for most in (2, 10)))


@pytest.mark.parametrize("extent", [5, "n"])
def test_backward_slices(baton, extent):
    bounds = [
        (-9, -99, -1),
        (-6, -(2**63), -2),
        (-5, -6, -1),
        (99, 0, -3),
        (-1, 2**63 - 1, -1),
        (3, 2**31 - 1, -2),
        (1, 3, -1),
    ]
    nodes = " ".join(f"y{i} = Slice (x, start{i}, end{i}, axes, step{i})" for i in range(len(bounds)))
    outputs = ", ".join(f"float[] y{i}" for i in range(len(bounds)))
    model = model_of(
        f"""
        g (float[{extent}] x, int64[1] start, int64[1] end, int64[1] step) => ({outputs}, float[] z) {{
          {nodes}
          z = Slice (x, start, end, axes, step)
        }}
        """,
        axes=[0],
        **{
            f"{name}{i}": [n]
            for i, row in enumerate(bounds)
            for name, n in zip(("start", "end", "step"), row, strict=True)
        },
    )
    given = [
        {"x": floats(5), "start": [start], "end": [end], "step": [step]} for start, end, step in bounds[::2]
    ]
    check_against_runtime(baton, model, *given)


SCAN = "Scan <num_scan_inputs = 2, body = b (float p, float q) => (float r, float s) { r = Neg (p) s = Neg (q) }>"


@pytest.mark.parametrize(
    ("nodes", "fitting", "misfits"),
    [
        ("a, b = Split (x, fixed)", (3, [0, 0]), [(5, [0, 0]), (2, [0, 0])]),
        ("a, b = Split (x, given)", (5, [2, 3]), [(5, [2, 2]), (5, [3, 3]), (5, [-1, 6])]),
        ("a, b = Split (x)", (4, [0, 0]), [(5, [0, 0])]),
        ("s = SplitToSequence (x, fixed) a = SequenceAt (s, zero) b = Neg (a)", (3, [0, 0]), [(4, [0, 0])]),
        (f"two = Cast <to = 1> (given) a, b = {SCAN} (two, x)", (2, [1, 2]), [(3, [1, 2])]),
    ],
)
def test_lengths_that_do_not_fit_an_open_extent_are_an_error(baton, nodes, fitting, misfits):
    text = f"g (float[n] x, int64[2] given) => (float[] a, float[] b) {{ {nodes} }}"
    model = model_of(text, opset=17, fixed=[1, 2], zero=0)
    check_against_runtime(baton, model, {"x": floats(fitting[0]), "given": fitting[1]})
    for extent, given in misfits:
        np.savez(baton.folder / "inputs.npz", x=floats(extent), given=given)
        assert "error" in baton("run", "model.relay", "--inputs", "inputs.npz", expect=1).stderr


def test_an_input_with_a_default_takes_the_value_that_is_given(baton):
    model = model_of(
        """
        g (float[6] x, float limit, int64[2] shape, int64[1] k, bool negates) => (float[] y, float[] best, float[] z) {
          clipped = Clip (x, limit)
          y = Reshape (clipped, shape)
          best, places = TopK (x, k)
          z = If (negates) <
            then_branch = a () => (float[] t) { t = Neg (x) },
            else_branch = b () => (float[] e) { e = Identity (x) }
          >
        }
        """,
        limit=np.float32(0),
        shape=[2, 3],
        k=[2],
        negates=False,
    )
    others = {"limit": np.float32(-0.5), "shape": [3, 2], "k": [4], "negates": True}
    check_against_runtime(baton, model, {"x": floats(6)}, {"x": floats(6), **others})


def test_an_exporter_that_lists_its_weights_as_inputs_keeps_fixed_shapes(baton):
    model = model_of(
        """
        g (float[6] x, float[3, 4] w, int64[2] shape, float gain) => (float[] y) {
          rows = Reshape (x, shape)
          product = MatMul (rows, w)
          y = Mul (product, gain)
        }
        """,
        w=floats(3, 4),
        shape=[2, 3],
        gain=np.float32(2),
    )
    others = {"w": floats(3, 4), "gain": np.float32(5)}
    text = check_against_runtime(baton, model, {"x": floats(6)}, {"x": floats(6), **others})
    assert "-> Tensor[(2, 4), float32]" in text


def test_a_default_that_a_node_needs_while_importing_is_a_constant(baton):
    model = model_of(
        "g (float[3, 2] x, int64 at) => (float[] y) { rows = SplitToSequence (x) y = SequenceAt (rows, at) }",
        at=1,
    )
    check_against_runtime(baton, model, {"x": floats(3, 2)})


@pytest.mark.parametrize(
    "node",
    [
        "ConvTranspose <strides = [3], output_shape = [13]> (x, w)",
        'ConvTranspose <strides = [3], output_shape = [12], auto_pad = "SAME_UPPER"> (x, w)',
        'ConvTranspose <strides = [3], auto_pad = "SAME_UPPER"> (x, w)',
        'MaxPool <kernel_shape = [3], strides = [2], auto_pad = "VALID", ceil_mode = 1> (x)',
        "ReduceSum (x, twice)",
        'Resize <mode = "linear"> (x, , idle)',
    ],
)
def test_corners_where_onnx_runtime_settles_the_meaning(baton, node):
    text = f"g (float[1, 2, 4] x) => (float[] y) {{ y = {node} }}"
    model = model_of(text, w=floats(2, 1, 2), twice=[2, -1], idle=np.float32([1, 1, 1.2]))
    check_against_runtime(baton, model, {"x": floats(1, 2, 4)})


def test_attention_shows_its_scores_before_they_are_capped(baton):
    text = "g (float[1, 2, 3, 4] x) => (float[] scores) { y, k, v, scores = Attention <softcap = 0.5> (x, x, x) }"
    check_against_runtime(baton, model_of(text, opset=23), {"x": floats(1, 2, 3, 4)})


def test_an_attention_mask_of_opset_23_broadcasts_over_the_keys(baton):
    text = "g (float[1, 2, 3, 4] x) => (float[] y, float[] z) { y = Attention (x, x, x, mask) z = Attention (x, x, x) }"
    import_model(baton, model_of(text, opset=23, mask=np.ones((3, 1), bool)))
    np.testing.assert_allclose(*run_imported(baton, {"x": floats(1, 2, 3, 4)}), atol=1e-6)
