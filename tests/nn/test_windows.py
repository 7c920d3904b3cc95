"""Convolution, pooling and matrix products against ONNX Runtime and NumPy."""

import math

import numpy as np
from numpy_layers import Window
from onnx_reference import onnx, relaid
from value_tests import values_of


def window(strides, pads, dilations):
    text = f"strides={strides}, padding={pads}, dilation={dilations}"
    return text, {"strides": strides, "pads": pads, "dilations": dilations}


@values_of("nn.conv1d nn.conv2d nn.conv3d")
def test_convolution_of_every_rank(calls):
    for size, kernel, geometry, groups in [
        ([11], [3], ([2], [1, 2], [2]), 2),
        ([7, 9], [3, 2], ([2, 1], [0, 1, 2, 0], [1, 2]), 1),
        ([7, 9], [3, 3], ([1, 1], [1, 1, 1, 1], [1, 1]), 4),
        ([5, 6, 4], [2, 3, 1], ([1, 2, 1], [1, 0, 0, 0, 1, 1], [2, 1, 1]), 2),
    ]:
        text, attributes = window(*geometry)
        x, w = calls.floats(2, 4, *size), calls.floats(8, 4 // groups, *kernel)
        want = onnx("Conv", x, w, group=groups, **attributes)
        for dynamic in [(), (0, 2)]:
            calls.add(f"nn.conv{len(size)}d($0, $1, {text}, groups={groups})", [x, w], want, dynamic)
    calls.check()


@values_of("nn.conv1d_transpose nn.conv2d_transpose nn.conv3d_transpose")
def test_transposed_convolution_of_every_rank(calls):
    for size, kernel, geometry, extra, groups in [
        ([6], [4], ([2], [1, 0], [1]), [1], 1),
        ([4, 5], [3, 2], ([1, 1], [1, 0, 0, 1], [2, 1]), [0, 0], 2),
        ([4, 5], [3, 2], ([2, 3], [1, 0, 2, 1], [1, 1]), [1, 2], 4),
        ([4, 5], [3, 3], ([2, 2], [0, 1, 1, 0], [2, 3]), [0, 1], 1),
        ([3, 2, 4], [2, 3, 1], ([2, 1, 2], [0, 1, 0, 0, 0, 0], [1, 1, 1]), [0, 0, 1], 2),
    ]:
        text, attributes = window(*geometry)
        x, w = calls.floats(2, 4, *size), calls.floats(4, 3, *kernel)
        want = onnx("ConvTranspose", x, w, group=groups, output_padding=extra, **attributes)
        call = f"nn.conv{len(size)}d_transpose($0, $1, {text}, groups={groups}, output_padding={extra})"
        calls.add(call, [x, w], want, dynamic=(2,) if groups == 4 else ())
    calls.check()


@values_of("nn.contrib_depthwise_conv2d_NCHWc nn.contrib_conv2d_NCHWc")
def test_convolution_in_every_layout(calls):
    x, w = calls.floats(2, 8, 5, 6), calls.floats(12, 8, 3, 2)
    want = onnx("Conv", x, w, pads=[1, 1, 1, 1])
    for data, kernel, out in [
        ("NHWC", "HWIO", "NHWC"),
        ("NHWC", "OHWI", "NCHW"),
        ("HWNC", "HWOI", "CNHW2c"),
        ("NCHW4c", "OIHW4i3o", "NCHW3c"),
    ]:
        call = f'nn.conv2d($0, $1, padding=[1], data_layout="{data}", kernel_layout="{kernel}", out_layout="{out}")'
        calls.add(call, [relaid(x, "NCHW", data), relaid(w, "OIHW", kernel)], relaid(want, "NCHW", out))
    call = 'nn.contrib_conv2d_NCHWc($0, $1, padding=[1], data_layout="NCHW2c", kernel_layout="OIHW2i4o", out_layout="NCHW4c")'
    calls.add(
        call, [relaid(x, "NCHW", "NCHW2c"), relaid(w, "OIHW", "OIHW2i4o")], relaid(want, "NCHW", "NCHW4c")
    )
    depthwise = calls.floats(16, 1, 3, 3)
    want = onnx("Conv", x, depthwise, group=8)
    calls.add("nn.conv2d($0, $1, groups=8, channels=16)", [x, depthwise.reshape(8, 2, 3, 3)], want)
    calls.add(
        'nn.conv2d($0, $1, groups=8, kernel_layout="GOIHW")', [x, depthwise.reshape(8, 2, 1, 3, 3)], want
    )
    calls.add(
        'nn.contrib_depthwise_conv2d_NCHWc($0, $1, groups=8, data_layout="NCHW4c", kernel_layout="OIHW1i4o")',
        [relaid(x, "NCHW", "NCHW4c"), relaid(depthwise, "OIHW", "OIHW1i4o")],
        relaid(want, "NCHW", "NCHW4c"),
    )
    calls.check()


@values_of("nn.dense")
def test_products_in_other_dtypes(calls):
    x, w = calls.integers(1, 3, 5, 5, dtype="uint8"), calls.integers(4, 3, 3, 3)
    exact = onnx("Conv", x.astype("float32"), w.astype("float32"))
    calls.add('nn.conv2d($0, $1, out_dtype="int32")', [x, w], exact.astype("int32"))
    for dtype, tolerance in [("float16", 2e-3), ("float64", 1e-12)]:
        a, b = calls.floats(3, 300, dtype=dtype), calls.floats(5, 300, dtype=dtype)
        calls.add("nn.dense($0, $1)", [a, b], (a.astype("float64") @ b.T).astype(dtype), tolerance=tolerance)
    calls.check()


@values_of("nn.matmul nn.contrib_dense_pack nn.batch_matmul")
def test_matrix_products(calls):
    a, b = calls.floats(2, 3, 4), calls.floats(8, 4)
    calls.add("nn.dense($0, $1, units=8)", [a, b], a @ b.T, dynamic=(0, 2))
    calls.add("nn.dense($0, $1)", [a[0, 0], b], b @ a[0, 0])
    calls.add("nn.matmul($0, $1, transpose_a=True)", [b, b], b.T @ b)
    packed = relaid(b, "NC", "NC4n")
    calls.add("nn.contrib_dense_pack($0, $1)", [a[0], packed], a[0] @ b.T)
    calls.add(
        'nn.contrib_dense_pack($0, $1, weight_layout="NC4n2c")', [a[0], relaid(b, "NC", "NC4n2c")], a[0] @ b.T
    )
    for dynamic in [(), (0,)]:
        calls.add("nn.batch_matmul($0, $1, transpose_b=True)", [a[:1], a], a[:1] @ a.swapaxes(1, 2), dynamic)
    calls.check()


@values_of(
    "nn.max_pool1d nn.avg_pool1d nn.max_pool2d nn.avg_pool2d nn.max_pool3d nn.avg_pool3d "
    "nn.adaptive_avg_pool2d nn.global_avg_pool2d"
)
def test_pooling(calls):
    for size, kernel, geometry, ceil in [
        ([10], [3], ([2], [1, 1], [1]), True),
        ([7, 9], [3, 2], ([2, 1], [1, 0, 2, 1], [1, 2]), False),
        ([8, 8], [3, 3], ([2, 2], [0, 0, 0, 0], [1, 1]), True),
        ([5, 6, 4], [2, 3, 2], ([1, 2, 2], [1, 0, 0, 0, 1, 1], [2, 1, 1]), False),
        ([12, 14], [5, 5], ([1, 1], [2, 2, 2, 2], [1, 1]), False),
        ([21, 15], [9, 4], ([2, 3], [3, 1, 0, 2], [1, 2]), True),
        ([8, 9, 7], [4, 5, 4], ([1, 1, 1], [1, 2, 0, 2, 2, 1], [1, 1, 1]), False),
    ]:
        text, attributes = window(*geometry)
        text = f"pool_size={kernel}, {text}, ceil_mode={ceil}"
        attributes |= {"kernel_shape": kernel, "ceil_mode": ceil}
        x = calls.floats(2, 4, *size)
        calls.add(f"nn.max_pool{len(size)}d($0, {text})", [x], onnx("MaxPool", x, **attributes), dynamic=(2,))
        calls.add(f"nn.avg_pool{len(size)}d($0, {text})", [x], onnx("AveragePool", x, **attributes))
    x = calls.floats(1, 4, 5, 7)
    want = onnx("AveragePool", x, kernel_shape=[3, 3], pads=[1, 1, 1, 1], count_include_pad=1)
    call = 'nn.avg_pool2d($0, pool_size=[3, 3], padding=[1], count_include_pad=True, layout="NCHW2c")'
    calls.add(call, [relaid(x, "NCHW", "NCHW2c")], relaid(want, "NCHW", "NCHW2c"))
    regions = [
        [x[..., r, c].mean((2, 3)) for c in (slice(0, 4), slice(3, 7))] for r in (slice(0, 3), slice(2, 5))
    ]
    calls.add(
        "nn.adaptive_avg_pool2d($0, output_size=[2])",
        [x],
        np.moveaxis(regions, (0, 1), (2, 3)),
        dynamic=(2, 3),
    )
    q = calls.integers(1, 2, 9, 9)
    calls.add("nn.global_avg_pool2d($0)", [q], np.trunc(q.mean((2, 3), keepdims=True)).astype("int8"))
    calls.check()


def gradient(function, x, grad):
    """The gradient of a function that is linear near `x`, by one small step in each element."""
    steps = np.eye(x.size, dtype="float32").reshape(-1, *x.shape) / 4
    return np.reshape([((function(x + step) - function(x)) * grad).sum() * 4 for step in steps], x.shape)


@values_of("nn.max_pool2d_grad nn.avg_pool2d_grad nn.conv2d_backward_weight")
def test_gradients(calls):
    x = calls.random.permutation(20).reshape(1, 1, 4, 5).astype("float32")
    attributes = {"kernel_shape": [3, 2], "strides": [2, 1], "pads": [1, 0, 1, 1]}
    grad = calls.floats(1, 1, 2, 5)
    for name, operator in [("max", "MaxPool"), ("avg", "AveragePool")]:
        want = gradient(lambda value, operator=operator: onnx(operator, value, **attributes), x, grad)
        call = f"nn.{name}_pool2d_grad($0, $1, pool_size=[3, 2], strides=[2, 1], padding=[1, 0, 1, 1])"
        calls.add(call, [grad, x], want)
    x, w, grad = calls.floats(2, 4, 5, 4), np.zeros((2, 2, 2, 2), "float32"), calls.floats(2, 2, 3, 5)
    want = gradient(lambda value: onnx("Conv", x, value, group=2, strides=[2, 1], pads=[1, 1, 1, 1]), w, grad)
    call = """nn.conv2d_backward_weight($0, $1, strides=[2, 1], padding=[1], groups=2, kernel_size=[2, 2],
              kernel_layout="NCHW", out_layout="OIHW")"""
    calls.add(call, [grad, x], want)
    calls.check()


@values_of("nn.deformable_conv2d")
def test_deformable_convolution_with_whole_offsets_is_a_shifted_convolution(calls):
    x, w = calls.floats(1, 4, 6, 6), calls.floats(6, 2, 2, 2)
    offsets = np.zeros((1, 2, 4, 2, 5, 5), "float32")
    offsets[:, 0, :, 0], offsets[:, 1, :, 1] = 1, 0.5
    padded = np.pad(x, [(0, 0), (0, 0), (0, 1), (0, 1)])
    moved = np.concatenate([padded[:, :2, 1:, :-1], (x[:, 2:] + padded[:, 2:, :-1, 1:]) / 2], 1)
    call = "nn.deformable_conv2d($0, $1, $2, groups=2, deformable_groups=2)"
    calls.add(call, [x, offsets.reshape(1, 16, 5, 5), w], onnx("Conv", moved, w, group=2))
    calls.check()


@values_of(
    "nn.adaptive_avg_pool1d nn.adaptive_avg_pool3d nn.adaptive_max_pool1d nn.adaptive_max_pool2d "
    "nn.adaptive_max_pool3d nn.global_max_pool2d"
)
def test_adaptive_pooling(calls):
    for size, counts in [([17], [5]), ([7, 3], [3, 4]), ([5, 7, 4], [2, 3, 4])]:
        x = calls.floats(2, 3, *size)
        for name, fold in [("avg", np.mean), ("max", np.max)]:
            want = x
            for axis, (extent, count) in enumerate(zip(size, counts, strict=True), 2):
                regions = [
                    range(i * extent // count, math.ceil((i + 1) * extent / count)) for i in range(count)
                ]
                want = np.stack([fold(want.take(region, axis), axis) for region in regions], axis)
            calls.add(f"nn.adaptive_{name}_pool{len(size)}d($0, output_size={counts})", [x], want)
    x = calls.floats(2, 3, 5, 7)
    calls.add("nn.global_max_pool2d($0)", [x], onnx("GlobalMaxPool", x), dynamic=(2, 3))
    calls.check()


@values_of("image.dilation2d nn.correlation")
def test_windows_that_are_no_convolutions(calls):
    x, other, weight = calls.floats(2, 3, 9, 8), calls.floats(2, 3, 9, 8), calls.floats(3, 3, 3)
    want = (Window(3, 2, 2, [1, 0, 2, 1]).over(x) + weight[:, None, None]).max((4, 5))
    calls.add(
        "image.dilation2d($0, $1, strides=[2, 2], dilations=[2, 2], padding=[1, 0, 2, 1])", [x, weight], want
    )
    patches, others = (Window(3, padding=[1] * 4).over(image) for image in (x, other))
    centred = patches[:, :, 2:-2, 2:-2]
    displaced = [
        others[:, :, down : down + 5, across : across + 4] for down in (0, 2, 4) for across in (0, 2, 4)
    ]
    for multiplies, compare in [(True, np.multiply), (False, lambda a, b: abs(a - b))]:
        want = np.stack([compare(centred, patch).mean((1, 4, 5)) for patch in displaced], 1)
        attributes = (
            f"kernel_size=3, max_displacement=2, stride1=2, stride2=2, padding=[1], is_multiply={multiplies}"
        )
        calls.add(f"nn.correlation($0, $1, {attributes})", [x, other], want[..., ::2, ::2])
    calls.check()
