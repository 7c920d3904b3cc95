"""The float operators that ONNX Runtime's optimisers write."""

import numpy as np
import pytest
from onnx_models import RANDOM, floats, import_model, run_imported
from onnx_nodes import Nodes
from onnx_reference import onnx


@pytest.fixture
def nodes(baton):
    return Nodes(baton)


def ids(count, *shape):
    return RANDOM.integers(0, count, shape, "int32")


def test_skip_normalisations(nodes):
    x, skip, (scale, shift, bias) = floats(2, 3, 19), floats(2, 3, 19), floats(3, 19)
    open_sizes = {"given": 2, "open_axes": (0, 1)}
    nodes.add("SkipLayerNormalization", x, skip, scale, shift, bias, outputs=4, **open_sizes)
    nodes.add("SkipLayerNormalization", x, skip[0], scale, None, bias, epsilon=0.5)
    # Only here does the default epsilon show.
    nodes.add("SkipLayerNormalization", x * 1e-4, skip[:1] * 1e-4, scale)
    nodes.add("SkipSimplifiedLayerNormalization", x, skip, scale, outputs=[0, 3], **open_sizes)
    nodes.add("SkipSimplifiedLayerNormalization", x[0], skip[0], scale, bias, outputs=4, epsilon=0.5)
    nodes.add("SimplifiedLayerNormalization", x, scale, outputs=2, domain="")
    nodes.add("GatedRMSNorm", floats(2, 3, 38), scale, floats(2, 3, 38))
    nodes.add("GatedRMSNorm", x, scale, skip, activation="sigmoid", epsilon=0.5)
    nodes.check()


def test_float16_is_summed_in_float32(nodes):
    x, scale = np.float16(floats(2, 3, 16) * 300), np.float16(floats(16))
    nodes.add("SkipLayerNormalization", x, x[::-1], scale, scale, outputs=[0, 3])
    nodes.add("SkipSimplifiedLayerNormalization", x, x[::-1], scale, outputs=[0, 3])
    tables = [np.float16(floats(7, 16)) for _ in range(2)]
    nodes.add("EmbedLayerNormalization", ids(7, 2, 5), None, *tables, None, scale, scale, outputs=3)
    nodes.check(tolerance=4e-3)


def test_embeddings(nodes):
    words, segments, mask = ids(11, 2, 5), ids(2, 2, 5), np.int32([[1, 1, 1, 0, 0], [1, 1, 1, 1, 1]])
    tables, (scale, shift) = [floats(rows, 12) for rows in (11, 9, 2)], floats(2, 12)
    name = "EmbedLayerNormalization"
    nodes.add(name, words, segments, *tables, scale, shift, mask, outputs=3, given=2)
    nodes.add(name, words, None, *tables[:2], None, scale, shift, outputs=2, open_axes=(0, 1))
    nodes.add(name, words, segments, *tables, scale, shift, None, ids(9, 1, 5), epsilon=0.5, outputs=2)
    nodes.add(name, words, segments, *tables, scale, shift, mask, ids(9, 2, 5), outputs=2)
    nodes.check()


def test_activations(nodes):
    x, bias = floats(2, 3, 19) * 3, floats(19)
    nodes.add("Gelu", x)
    nodes.add("BiasGelu", x, bias, open_axes=(0, 1))
    nodes.add("FastGelu", x)
    nodes.add("FastGelu", x, bias)
    nodes.add("QuickGelu", x)
    nodes.add("QuickGelu", x, alpha=1.0)
    nodes.add("GatedAdd", x, x[::-1], floats(2, 3, 1))
    nodes.check(tolerance=1e-5)


def test_convolutions(nodes):
    x, weight, bias = floats(2, 4, 7, 6), floats(6, 4, 3, 3), floats(6)
    for name in ("Relu", "Tanh", "Sigmoid"):
        nodes.add("FusedConv", x, weight, bias, activation=name)
    for name, parameters in [("LeakyRelu", [0.3]), ("Clip", [-0.5, 2.0]), ("HardSigmoid", [0.1, 0.4])]:
        nodes.add("FusedConv", x, weight, activation=name, activation_params=parameters, strides=[2, 1])
    nodes.add("FusedConv", x, weight, bias, floats(2, 6, 7, 6), activation="Relu", pads=[1, 1, 1, 1])
    nodes.add("FusedConv", floats(1, 4, 9), floats(4, 2, 3), activation="Relu", group=2, open_axes=(2,))
    nodes.check()


def test_matrix_products(nodes):
    a, b, bias = floats(3, 5), floats(5, 4), floats(4)
    nodes.add("FusedGemm", a, b, bias, activation="Relu", alpha=0.5, beta=2.0)
    nodes.add("FusedGemm", a.T, b.T, activation="LeakyRelu", activation_alpha=0.2, transA=1, transB=1)
    nodes.add("FusedGemm", a, b, activation="HardSigmoid", activation_alpha=0.1, activation_beta=0.3)
    nodes.add("FusedGemm", a, b, activation="Selu", activation_alpha=1.5, activation_gamma=1.2)
    nodes.add("FusedMatMul", floats(2, 3, 5), b.T, transB=1, alpha=0.25, open_axes=(0, 1))
    nodes.add("FusedMatMul", floats(2, 1, 5, 3), floats(6, 5, 4), transA=1)
    nodes.add("FusedMatMul", floats(3, 2, 6, 5), floats(4, 2, 6, 5), transBatchA=1, transBatchB=1, transB=1)
    nodes.add("FusedMatMul", floats(5, 2, 3), floats(2, 5, 4), transBatchA=1, transA=1)
    nodes.add("FusedMatMul", a[0], b, transA=1)
    nodes.add("TransposeMatMul", a, b.T, transB=1)
    nodes.check()


def test_operators_that_onnx_runtime_has_only_for_gpus(nodes):
    """Their answers come from the standard operators that they replace."""

    def group_norm(values):
        return onnx("GroupNormalization", values.transpose(0, 3, 1, 2), scale, shift, num_groups=2, opset=21)

    x, skip, (scale, shift, bias) = floats(2, 3, 5, 6), floats(2, 6), floats(3, 6)
    rows, matrix, kernel, total = x[0], floats(6, 6), floats(6, 2, 2, 6), x + skip[:, None, None] + bias
    normalized, channels_first = group_norm(x), x.transpose(0, 3, 1, 2)
    nodes.add("GroupNorm", channels_first, scale, shift, groups=2, activation=1, channels_last=0)
    nodes.add("SkipGroupNorm", x, scale, shift, skip, bias, groups=2, activation=0, outputs=2)
    nodes.add("BiasAdd", rows, bias, x[1])
    nodes.add("BiasSplitGelu", rows, bias)
    nodes.add("GemmFastGelu", rows, matrix, bias)
    nodes.add("NhwcConv", x, kernel, bias)
    nodes.add("GatedAdd", rows, x[1], rows, bias[:, None])
    nodes.check(
        [
            normalized / (1 + np.exp(-normalized)),
            group_norm(total).transpose(0, 2, 3, 1),
            total,
            rows + bias + x[1],
            (rows + bias)[..., :3] * onnx("Gelu", (rows + bias)[..., 3:], opset=20),
            onnx("Gelu", rows @ matrix + bias, approximate="tanh", opset=20),
            onnx("Conv", channels_first, kernel.transpose(0, 3, 1, 2), bias).transpose(0, 2, 3, 1),
            rows + x[1] * onnx("Sigmoid", rows @ bias[:, None]),
        ]
    )


def test_stft_of_a_signal_without_an_axis_of_parts(baton):
    nodes = Nodes(baton, domain="")
    nodes.add("STFT", floats(2, 61), 5, floats(20), 20, open_axes=(1,))
    nodes.add("STFT", floats(1, 40), 3, None, 16, onesided=0, given=2)
    nodes.check()


def test_stft_keeps_the_faint_frequencies_of_a_steady_signal(baton):
    """Kokoro divides by them. They come from the rounding of the window."""
    nodes, signal = Nodes(baton, domain=""), np.full((1, 20), -0.03485734, "float32")
    window = np.float32(np.hanning(21)[:20])
    nodes.add("STFT", signal, 5, window, 20)
    import_model(baton, nodes.model())
    [spectrum] = run_imported(baton, nodes.inputs)
    np.testing.assert_allclose(spectrum[0, ..., 0], np.fft.rfft(np.float64(signal) * window).real, rtol=1e-5)


def test_an_exported_phase_of_a_real_frequency_is_pytorchs(baton):
    nodes, signal = Nodes(baton, domain=""), np.float32([[-3, -1] * 10, [0] * 20])
    nodes.add("STFT", signal, 5, np.ones(20, "float32"), 20)
    import_model(baton, nodes.model())
    [spectrum] = run_imported(baton, nodes.inputs)
    real, imaginary = spectrum[0, 0, [0, 10]].T
    assert real.tolist() == [-40, -20]
    assert all((imaginary > 0) & (imaginary < 1e-12))
    assert not spectrum[1].any()


def test_an_activation_needs_its_parameters(baton, nodes):
    nodes.add("FusedConv", floats(1, 1, 3), floats(1, 1, 1), activation="Clip", activation_params=[0.0])
    assert (
        "`activation_params` is too short for `Clip`" in import_model(baton, nodes.model(), expect=1).stderr
    )
