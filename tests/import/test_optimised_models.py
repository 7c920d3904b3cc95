"""The quantised operators of ONNX Runtime's own domain, and whole models after its optimiser."""

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx_models import RANDOM, check_against_runtime, floats, import_model, model_of
from onnx_nodes import Nodes


@pytest.fixture
def nodes(baton):
    return Nodes(baton)


def integers(dtype, *shape):
    return RANDOM.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def quantization(dtype, scale):
    return np.float32(scale), integers(dtype) // np.dtype(dtype).type(4)


@pytest.mark.parametrize("dtype", ["uint8", "int8"])
def test_quantised_layers(nodes, dtype):
    x, image = integers(dtype, 3, 5), integers(dtype, 2, 7, 6, 4)
    first, second, result = (quantization(dtype, scale) for scale in (0.031, 0.017, 0.023))
    nodes.add("QLinearWhere", floats(2, 1, 5) > 0, x, *first, x[0], *second, *result, given=2)
    nodes.add("QLinearWhere", floats(3, 1) > 0, x, *first, x[::-1], *first, *first, given=2)
    nodes.add("NhwcMaxPool", image, kernel_shape=[3, 2], strides=[2, 2], pads=[1, 0, 1, 0], ceil_mode=1)
    # Weights of 7 bits keep ONNX Runtime's sums from saturating on processors without VNNI.
    weight = [integers("int8", 6, 2, 3, 3) // 2, np.abs(floats(6)) / 300, np.zeros(6, "int8")]
    rest = [*first, *weight, *result, np.int32(floats(6) * 500)]
    nodes.add("QLinearConv", image, *rest, channels_last=1, group=2, pads=[1, 1, 0, 1], open_axes=(0, 1))
    nodes.add("QLinearConv", image.transpose(0, 3, 1, 2), *rest, group=2)
    nodes.check(steps=1)


def test_a_quantised_convolution_of_a_signal_keeps_its_weights_in_8_bits(baton):
    nodes, arrays = Nodes(baton, domain=""), [integers("uint8", 2, 4, 13), integers("uint8", 6, 2, 3)]
    nodes.add("ConvInteger", *arrays, np.uint8(9), np.uint8(130), group=2, pads=[2, 1], dilations=[2])
    nodes.add(
        "ConvInteger", *arrays, np.uint8(9), group=2, strides=[2], auto_pad="SAME_LOWER", open_axes=(2,)
    )
    nodes.check()
    assert (baton.folder / "model.relay").read_text().count("qnn.conv2d") == 2


def test_quantised_mean(nodes):
    """ONNX Runtime defines it, but has no kernel for it."""
    x = integers("uint8", 2, 3, 7)
    nodes.add("QLinearReduceMean", x, np.float32(1), np.uint8(9), np.float32(2), None, axes=[-1], keepdims=0)
    nodes.check([np.uint8(np.rint((x.mean(-1) - 9) / 2))])


def test_quantised_embeddings(nodes):
    words, segments = RANDOM.integers(0, 2, (2, 2, 5), "int32")
    tables = [integers("uint8", *shape) for shape in [(11, 12), (9, 12), (2, 12), (12,), (12,)]]
    scales, zeros = np.float32([0.01, 0.02, 0.03, 0.04, 0.05]), integers("uint8", 5)
    nodes.add("QEmbedLayerNormalization", words, segments, *tables, segments, *scales, *zeros, outputs=2)
    nodes.check()


def test_quantised_attention(nodes):
    def add(dtype, channels, mask, past=None, **more):
        weight, zeros = integers(dtype, 8, 36) // 2, integers(dtype, *channels) // 4
        scales = np.float32(0.01), np.abs(floats(*channels)) / 100
        arrays = integers("uint8", 2, 5, 8), weight, floats(36), *scales, mask, np.uint8(120), zeros, past
        nodes.add("QAttention", *arrays, num_heads=3, **more)

    add("uint8", (), None, open_axes=(0, 1))
    add("int8", (36,), np.int32([5, 2]))
    add("int8", (), np.int32([[1, 1, 1, 0, 1], [0, 1, 0, 0, 0]]))
    add("uint8", (), None, floats(2, 2, 3, 6, 4), unidirectional=1, outputs=2)
    nodes.check()


def test_weights_in_the_codes_of_bitsandbytes(nodes):
    arrays = floats(2, 3, 21), integers("uint8", 53), np.abs(floats(7))
    for kind in (0, 1):
        nodes.add("MatMulBnb4", *arrays, K=21, N=5, block_size=16, quant_type=kind)
    nodes.check(tolerance=1e-5)


def test_quantised_lstm(nodes):
    def add(steps, directions, scales, dtype, *optional, **more):
        weights = [integers(dtype, directions, rows, 20) // 2 for rows in (7, 5)]
        zeros = np.full((directions, *scales), 0 if dtype == "int8" else 60, dtype)
        parameters = [np.abs(floats(directions, *scales)) / 100, zeros] * 2
        optional = (*optional, *[None] * (5 - len(optional)))
        arrays = floats(steps, 2, 7), *weights, *optional, *parameters
        nodes.add("DynamicQuantizeLSTM", *arrays, hidden_size=5, outputs=3, **more)

    add(3, 1, (), "int8")
    add(2, 1, (), "uint8", floats(1, 40), None, *floats(2, 1, 2, 5), floats(1, 15), direction="reverse")
    add(6, 2, (20,), "int8", floats(2, 40), np.int32([6, 6]), direction="bidirectional", open_axes=(0,))
    # A rounding error can move an element of the state by one of its 255 steps.
    nodes.check(tolerance=5e-3)


NETWORK = """
g (float[n, 3, h, w] image) => (float[] scores, float[] mask) {
  c1 = Conv <pads = [1, 1, 1, 1]> (image, w1, b1)
  r1 = Relu (c1)
  p1 = MaxPool <kernel_shape = [3, 3], strides = [2, 2], pads = [1, 1, 1, 1]> (r1)
  c2 = Conv <group = 32, pads = [1, 1, 1, 1]> (p1, w2)
  r2 = Clip (c2, zero, six)
  c3 = Conv (r2, w3, b1)
  sum = Add (c3, p1)
  r3 = Relu (sum)
  mean = GlobalAveragePool (r3)
  c4 = Conv (mean, w3)
  gate = HardSigmoid (c4)
  gated = Mul (r3, gate)
  smooth = AveragePool <kernel_shape = [3, 3], pads = [1, 1, 1, 1]> (gated)
  both = Concat <axis = 1> (smooth, r2)
  c5 = Conv <group = 2> (both, w3)
  near = Resize <coordinate_transformation_mode = "asymmetric", nearest_mode = "floor"> (c5, "", twice)
  far = Resize <mode = "linear"> (near, "", twice)
  c6 = Conv (far, w6)
  mask = Transpose <perm = [0, 2, 3, 1]> (c6)
  peak = GlobalMaxPool (c5)
  flat = Flatten (peak)
  dense = Gemm (flat, w7)
  scores = Tanh (dense)
}
"""


@pytest.mark.parametrize("level", ["ORT_ENABLE_EXTENDED", "ORT_ENABLE_ALL"])
def test_a_network_after_the_optimiser(baton, level):
    shapes = {
        "w1": (32, 3, 3, 3),
        "w2": (32, 1, 3, 3),
        "w3": (32, 32, 1, 1),
        "w6": (5, 32, 3, 1),
        "w7": (32, 4),
    }
    weights = {name: floats(*shape) / 5 for name, shape in shapes.items()}
    constants = {"zero": np.float32(0), "six": np.float32(6), "twice": np.float32([1, 1, 2, 2])}
    settings = onnxruntime.SessionOptions()
    settings.graph_optimization_level = getattr(onnxruntime.GraphOptimizationLevel, level)
    settings.optimized_model_filepath, settings.log_severity_level = str(baton.folder / "saved.onnx"), 3
    onnxruntime.InferenceSession(
        model_of(NETWORK, b1=floats(32), **weights, **constants).SerializeToString(), settings
    )
    saved = onnx.load(settings.optimized_model_filepath)
    assert any(node.domain.startswith("com.microsoft") for node in saved.graph.node)
    check_against_runtime(baton, saved, {"image": floats(2, 3, 9, 7)})


def test_channels_in_another_processors_blocks_are_refused(baton):
    nodes = Nodes(baton, "com.microsoft.nchwc")
    nodes.add("GlobalMaxPool", floats(1, 12, 2, 2))
    assert "optimised for another processor" in import_model(baton, nodes.model(), expect=1).stderr
