"""Normalisation, padding, rearranging, losses and Fourier transforms against ONNX Runtime and NumPy."""

import numpy as np
import pytest
from onnx_reference import onnx, relaid
from value_tests import values_of


@values_of("nn.layer_norm nn.instance_norm nn.group_norm nn.batch_norm nn.l2_normalize nn.lrn")
def test_normalisation(calls):
    x, gamma, beta = calls.floats(2, 6, 3, 6) + 3, calls.floats(6), calls.floats(6)
    args = [x, gamma, beta]
    calls.add("nn.layer_norm($0, $1, $2)", args, onnx("LayerNormalization", *args), dynamic=(0, 3))
    calls.add("nn.instance_norm($0, $1, $2)", args, onnx("InstanceNormalization", *args))
    groups = x.reshape(2, 3, -1)
    standard = (
        (groups - groups.mean(2, keepdims=True)) / np.sqrt(groups.var(2, keepdims=True) + 1e-5)
    ).reshape(x.shape)
    calls.add(
        "nn.group_norm($0, $1, $2, num_groups=3, center=False)",
        args,
        standard * gamma[:, None, None],
        dynamic=(1,),
    )
    stats = [*args, calls.floats(6), abs(calls.floats(6))]
    calls.add("nn.batch_norm($0, $1, $2, $3, $4)", stats, [onnx("BatchNormalization", *stats), *stats[3:]])
    calls.add(
        "nn.l2_normalize($0, eps=0.001f, axis=[3, 1])", [x], x / np.sqrt((x * x).sum((1, 3), keepdims=True))
    )
    for beta in [0.75, 0.5]:
        calls.add(
            f"nn.lrn($0, size=3, alpha=0.1f, beta={beta}f)",
            [x],
            onnx("LRN", x, size=3, alpha=0.1, beta=beta, bias=2.0),
        )
    calls.check()


@values_of("nn.softmax nn.log_softmax")
def test_softmax_neither_overflows_nor_underflows(calls):
    x = calls.floats(3, 4, 37) * 200
    for axis in [0, -1]:
        calls.add(f"nn.softmax($0, axis={axis})", [x], onnx("Softmax", x, axis=axis), dynamic=(2,))
        calls.add(f"nn.log_softmax($0, axis={axis})", [x], onnx("LogSoftmax", x, axis=axis))
    tiny = np.float32([-2 * np.exp(-18) * 1e8, -18e8, -18e8])
    calls.add("nn.log_softmax($0) * 100000000f", [np.float32([0, -18, -18])], tiny)
    half = calls.floats(2, 5000, dtype="float16")
    calls.add("nn.softmax($0)", [half], onnx("Softmax", half.astype("float32")).astype("float16"))
    # ONNX Runtime rounds the tiny logarithm to 0.
    calls.opsets = ()
    calls.check()


@values_of("nn.pad dyn.nn.pad nn.mirror_pad")
def test_padding_wider_than_the_data(calls):
    x = calls.floats(1, 3, 4)
    for widths in [[[0, 0], [1, 2], [3, 0]], [[2, 1], [7, 0], [4, 9]]]:
        for mode in ["edge", "reflect"]:
            want = np.pad(x, widths, mode)
            calls.add(f'nn.pad($0, 0f, pad_width={widths}, pad_mode="{mode}")', [x], want)
            calls.add(f'dyn.nn.pad($0, $1, 0f, pad_mode="{mode}")', [x, widths], want)
        calls.add(f"nn.mirror_pad($0, pad_width={widths})", [x], np.pad(x, widths, "symmetric"), dynamic=(1,))
    want = np.pad(x[:, 1:, :2], [(0, 0), (0, 1), (1, 0)], constant_values=5)
    calls.add("nn.pad($0, 5, pad_width=[[0, 0], [-1, 1], [1, -2]])", [x], want)
    calls.check()


@values_of("nn.depth_to_space nn.space_to_depth nn.batch_to_space_nd layout_transform nn.fifo_buffer")
def test_rearranging(calls):
    x = calls.floats(2, 12, 4, 6)
    for mode in ["DCR", "CRD"]:
        calls.add(
            f'nn.depth_to_space($0, block_size=2, mode="{mode}")',
            [x],
            onnx("DepthToSpace", x, blocksize=2, mode=mode),
        )
    calls.add(
        "nn.space_to_depth($0, block_size=2)", [x], onnx("SpaceToDepth", x, blocksize=2), dynamic=(1, 2)
    )
    batched = "nn.space_to_batch_nd($0, block_shape=[5, 2], paddings=[[1, 2], [0, 0]])"
    calls.add(f"nn.batch_to_space_nd({batched}, block_shape=[5, 2], crops=[[1, 2], [0, 0]])", [x], x)
    padded = np.pad(x, [(0, 0), (0, 4), (0, 0), (0, 0)])
    calls.add(
        'layout_transform($0, src_layout="NCHW", dst_layout="NHWC8c")',
        [x],
        relaid(padded, "NCHW", "NHWC8c"),
        dynamic=(1,),
    )
    calls.add(
        'layout_transform($0, src_layout="NCHW4c", dst_layout="NCHW3c")',
        [relaid(x, "NCHW", "NCHW4c")],
        relaid(x, "NCHW", "NCHW3c"),
    )
    new = calls.floats(2, 5, 4, 6)
    calls.add("nn.fifo_buffer($0, $1, axis=1)", [new, x], np.concatenate([x[:, 5:], new], 1))
    calls.check()


@values_of("nn.nll_loss")
def test_losses(calls):
    x, weights = calls.floats(3, 4, 2), abs(calls.floats(4))
    targets = np.array([[0, 3], [-7, 1], [2, 2]])
    for reduction in ["none", "sum", "mean"]:
        want = onnx("NegativeLogLikelihoodLoss", x, targets, weights, reduction=reduction, ignore_index=-7)
        calls.add(
            f'nn.nll_loss($0, $1, $2, reduction="{reduction}", ignore_index=-7)', [x, targets, weights], want
        )
    calls.check()


@values_of("dft stft")
def test_fourier_transforms(calls):
    re, im = calls.floats(2, 12), calls.floats(2, 12)
    for inverse, transform in [(False, np.fft.fft), (True, np.fft.ifft)]:
        want = transform(re + 1j * im).astype("complex64")
        calls.add(f"dft($0, $1, inverse={inverse})", [re, im], [want.real, want.imag], dynamic=(1,))
    window = np.hanning(6).astype("float32")
    want = np.fft.rfft(
        np.lib.stride_tricks.sliding_window_view(re, 6, 1)[:, ::2] * window, norm="ortho"
    ).swapaxes(1, 2)
    call = "stft($0, $1, n_fft=6, hop_length=2, win_length=6, normalized=True)"
    calls.add(call, [re, window], np.stack([want.real, want.imag], -1).astype("float32"))
    calls.check()


@pytest.mark.parametrize("length", [1, 2, 29, 2 * 37, 400, 2048])
def test_fast_fourier_transforms(calls, length):
    for dtype, tolerance, inverse in [("float32", 2e-6, False), ("float64", 1e-14, True)]:
        re, im = calls.floats(3, length, dtype=dtype), calls.floats(3, length, dtype=dtype)
        want = (np.fft.ifft if inverse else np.fft.fft)(re.astype("float64") + 1j * im.astype("float64"))
        parts = [want.real.astype(dtype), want.imag.astype(dtype)]
        call = f"dft($0, $1, inverse={inverse})"
        calls.add(call, [re, im], parts, dynamic=(0,) * inverse, tolerance=tolerance * length**0.5)
    signal, window = calls.floats(2, 3 * length), calls.floats(length)
    frames = np.lib.stride_tricks.sliding_window_view(signal, length, 1)[:, :: length // 2 + 1]
    want = np.fft.rfft(frames.astype("float64") * window).swapaxes(1, 2)
    call = f"stft($0, $1, n_fft={length}, hop_length={length // 2 + 1}, win_length={length})"
    calls.add(call, [signal, window], np.stack([want.real, want.imag], -1).astype("float32"))
    calls.check()


def test_calls_as_older_releases_printed_them(calls):
    x, q = calls.floats(1, 1, 2, 3), calls.integers(2, 3)
    calls.add(
        "nn.pad($0, pad_value=2f, pad_width=[[1, 0], [0, 0]])",
        [q],
        np.pad(q, [(1, 0), (0, 0)], constant_values=2),
    )
    doubled = x.repeat(2, 2).repeat(2, 3)
    calls.add('image.resize($0, size=[4, 6], method="nearest_neighbor", align_corners=False)', [x], doubled)
    calls.add('nn.upsampling($0, scale_h=2f, scale_w=2f, method="NEAREST_NEIGHBOR")', [x], doubled)
    calls.add("qnn.dequantize($0, input_scale=0.5f, input_zero_point=3)", [q], (q.astype("float32") - 3) / 2)
    call = "qnn.concatenate(($0, $0), input_scales=[1f, 1f], input_zero_points=[0, 0], output_scale=1f, output_zero_point=0, axis=1)"
    calls.add(call, [q], np.concatenate([q, q], 1))
    calls.check()


@values_of("nn.relu nn.leaky_relu nn.prelu nn.bias_add nn.dropout nn.fast_softmax")
def test_activations(calls):
    x, vector = calls.floats(2, 3, 17), calls.floats(3)
    calls.add("nn.relu($0)", [x], onnx("Relu", x))
    calls.add("nn.leaky_relu($0, alpha=0.3f)", [x], onnx("LeakyRelu", x, alpha=0.3))
    calls.add("nn.prelu($0, $1)", [x, vector], onnx("PRelu", x, vector[:, None]))
    calls.add("nn.bias_add($0, $1, axis=-2)", [x, vector], x + vector[:, None])
    calls.add("nn.dropout($0)", [x], [x, np.ones_like(x)])
    calls.add("nn.fast_softmax($0, axis=1)", [x], onnx("Softmax", x, axis=1))
    calls.check()


@values_of("nn.batch_flatten nn.dilate nn.space_to_batch_nd vision.yolo_reorg")
def test_regrouping(calls):
    x = calls.floats(2, 8, 4, 6)
    calls.add("nn.batch_flatten($0)", [x], x.reshape(2, -1), dynamic=(0,))
    spaced = np.full((10, 11), 7, "float32")
    spaced[::3, ::2] = x[0, 0]
    calls.add("nn.dilate($0, strides=[3, 2], dilation_value=7f)", [x[0, 0]], spaced)
    padded = np.pad(x, [(0, 0), (1, 0), (0, 0), (0, 0)])
    phases = np.concatenate([padded[:, row::3, column::2] for row in range(3) for column in range(2)])
    calls.add("nn.space_to_batch_nd($0, block_shape=[3, 2], paddings=[[1, 0], [0, 0]])", [x], phases)
    # Darknet reads the input as a larger image with fewer channels, and takes that apart.
    larger = x.reshape(2, 2, 8, 12)
    phases = np.stack([larger[..., row::2, column::2] for row in range(2) for column in range(2)], 1)
    calls.add("vision.yolo_reorg($0, stride=2)", [x], phases.reshape(2, 32, 2, 3))
    calls.check()


@values_of("nn.cross_entropy nn.cross_entropy_with_logits")
def test_cross_entropy(calls):
    x, y = calls.random.random((2, 5, 17), "float32")
    calls.add("nn.cross_entropy($0, $1)", [x, y], -(np.log(x) * y).sum(1).mean())
    calls.add("nn.cross_entropy_with_logits($0, $1)", [x, y], -(x * y).sum(1).mean())
    calls.check()
